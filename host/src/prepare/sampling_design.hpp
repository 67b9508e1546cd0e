// Decides how the rows of one slicing are weighted and resampled. Weights, counts, clusters and
// schemes are turned into `Units` here, so that no metric evaluator needs to know about them.
#pragma once

#include <array>
#include <map>
#include <optional>

#include <memory>
#include <tuple>
#include "prepare/data.hpp"

namespace bulkmetrics::host {

inline bool has_intervals(const Bootstrap& settings) {
  return settings.resamples > 0 || settings.interval == Interval::DeLong ||
         settings.interval == Interval::Wilson;
}

/// Where a column starts, its type and its stride.
using ColumnIdentity = std::tuple<const void*, DataType, i64>;

class SamplingDesign {
 public:
  /// With `weighted` unset, the data's weights are ignored. Periods of time are the clusters if
  /// there are no others, or with `by_time`.
  SamplingDesign(const PreparedData& data, const Slicing& slicing, const Bootstrap& bootstrap,
                 bool weighted, bool by_time = false);

  const PreparedData& data;
  const Slicing& slicing;
  const Bootstrap bootstrap;
  const std::optional<Clusters>& clusters;  // The units to resample, unless those are the rows.
  /// Whether the resamples of several passes or slices are combined, so that all must draw for the
  /// same units.
  bool is_joint = false;
  /// Caches each model's confusion counts, which the metrics and the figures share.
  std::map<const ModelData*, Array<i64>> matrices;
  /// The copies of columns in the order of `by_slice` that are in use.
  std::map<ColumnIdentity, std::weak_ptr<Array<u8>>> arranged;

  /// The same rows and weights, for a ranking that no resample reads row by row.
  SamplingDesign without_resamples() const { return {data, slicing, {.resamples = 0}, weighted_}; }

  bool is_resampled() const { return bootstrap.resamples > 0; }
  bool is_by_time() const { return &clusters == &data.periods; }
  bool is_weighted() const { return weighted_; }
  /// Counts act as weights when clusters are resampled, since a cluster's rows all share one draw.
  bool counts_are_weights() const { return counts_are_weights_; }

  /// Whether equal rows may be collapsed and drawn together. They may not if resamples are paired
  /// or kept. The answer ignores the metrics, so that adding one never changes another's interval.
  bool may_collapse() const;
  /// Whether the resamples merge the rows that no ranking metric can tell apart.
  bool collapses_ranking() const {
    return is_resampled() && may_collapse() && class_weights_ && has_positive_class(data.task);
  }

  /// The weights of negatives and positives, if a row's weight depends on nothing but its class.
  const std::optional<std::array<double, 2>>& class_weights() const { return class_weights_; }

  /// The rows' counts and weights, and what these resamples need to draw for them.
  Units units(const Resampling& resampling);
  /// These two split `units` for a ranking, which reads the caller's weights without copying them.
  Units unweighted_units(Buckets buckets = {});
  kernels::ScaledWeights weights();

  /// Converts a sum of scaled weights back to the caller's scale.
  double unscale(double sum) const { return sum / scale_; }
  double scale() const { return scale_; }

  /// Divides the rows by slice, and within a slice by `codes` if given.
  Cells cells(const CodeView& codes = {}, i64 size = 1) const;
  /// The scaled weight of each cell.
  Array<double> weigh(const Cells& cells);
  const Grouping& by_slice();
  const Grouping& by_slice_and_label();

  /// Describes the bootstrap resamples of these slices.
  Resampling resampling(Range slices);
  Resampling jackknife() const;

 private:
  void number_units();
  const double* row_weights();

  bool weighted_;
  bool counts_are_weights_;
  double scale_;
  std::optional<std::array<double, 2>> class_weights_;
  Array<double> weights_;
  std::map<i64, Array<kernels::u16>>
      buckets_of_rows_;  // With clusters, for each number of buckets.
  std::optional<kernels::UnitNumbers> numbers_;
  std::optional<Grouping> by_slice_;
  std::optional<Grouping> by_slice_and_label_;
};

}  // namespace bulkmetrics::host
