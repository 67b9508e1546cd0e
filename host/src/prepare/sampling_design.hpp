// How the rows of one slicing count and are resampled. Weights, counts, clusters and schemes are
// turned into `Units` here, so that no metric family needs to know about them.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "prepare/data.hpp"

namespace bulkmetrics::host {

inline bool has_intervals(const Bootstrap& settings) {
  return settings.resamples > 0 || settings.interval == Interval::DeLong ||
         settings.interval == Interval::Wilson;
}

class SamplingDesign {
 public:
  /// With `weighted` unset, the data's weights are ignored.
  SamplingDesign(const PreparedData& data, const Slicing& slicing, const Bootstrap& bootstrap,
                 bool weighted);

  const PreparedData& data;
  const Slicing& slicing;
  const Bootstrap bootstrap;
  /// What `confusion_counts` has found, which the metrics and the figures share.
  std::map<const ModelData*, Array<i64>> matrices;

  bool is_resampled() const { return bootstrap.resamples > 0; }
  bool is_weighted() const { return weighted_; }
  /// So they are with clusters, whose rows share one draw however many each stands for.
  bool counts_are_weights() const { return counts_are_weights_; }

  /// Whether equal rows may merge in a resample. They keep their identity wherever resamples are
  /// used jointly. It never depends on the metrics, so neither does an interval.
  bool may_collapse() const;

  /// The weights of negatives and positives, if `unweighted_units` then says all else about a row.
  const std::optional<std::array<double, 2>>& class_weights() const { return class_weights_; }

  Units units();
  /// The same in two parts, for a ranking, which reads the weights where the caller has them.
  Units unweighted_units();
  kernels::ScaledWeights weights();

  /// Brings a sum of `units()` back to the caller's weights.
  double unscale(double sum) const { return sum / scale_; }
  double scale() const { return scale_; }

  /// The rows by slice, and within a slice by `codes` if given.
  Cells cells(const CodeView& codes = {}, i64 size = 1) const;
  /// The scaled weight of each cell.
  Array<double> weigh(const Cells& cells);
  const Grouping& by_slice();
  const Grouping& by_slice_and_label();

  /// The bootstrap, for these slices.
  Resampling resampling(Range slices);
  Resampling jackknife() const;

 private:
  void number_units();

  bool weighted_;
  bool counts_are_weights_;
  double scale_;
  std::optional<std::array<double, 2>> class_weights_;
  Array<double> weights_;
  std::optional<kernels::UnitNumbers> numbers_;
  std::optional<Grouping> by_slice_;
  std::optional<Grouping> by_slice_and_label_;
};

}  // namespace bulkmetrics::host
