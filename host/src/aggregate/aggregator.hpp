// Aggregates rows into tallies, which are all that a metric's formula reads. Tallies of separate
// blocks of rows can be merged, so the rows may be in memory, out of core, or already summed.
#pragma once

#include <memory>
#include <vector>

#include "prepare/sample_sizes.hpp"

namespace bulkmetrics::host {

/// Sums on the host, at [slice][cell][resample], for a range of slices with `width` cells each.
struct SumTable {
  std::vector<Sums> sums;
  i64 width = 1;
  i64 resamples = 1;
  i64 unnormalised_rows = 0;  // Counts the rows whose class probabilities do not sum to 1.

  BM_FIELDS(sums, width, resamples, unnormalised_rows)

  /// Adds the sums of other rows. An empty table stands for no rows.
  void add(const SumTable& other);
  /// The sums of hashed buckets, as if the units had been hashed to fewer.
  SumTable folded(i64 buckets) const;
  const Sums& at(i64 slice, i64 cell, i64 resample) const {
    return sums[(slice * width + cell) * resamples + resample];
  }
};

/// Sums laid out as in `SumTable`, but in the back end's memory.
struct Tallies {
  Array<Sums> sums;
  i64 width = 1;
  i64 resamples = 1;
  i64 unnormalised_rows = 0;

  SumTable to_host() const { return {sums.to_host(), width, resamples, unnormalised_rows}; }
};

/// Multiplies the weights in the sums by 2 to the power of `shift`.
void shift_weights(int shift, std::vector<Sums>& list);

Tallies upload(Backend& backend, const SumTable& table);

/// Sums the terms in each cell of `slices`. Every slice must have equally many cells in `grouping`.
Tallies sum_slices(const SamplingDesign& design, const Grouping& grouping, Range slices,
                   const Terms& terms, const Units& units, const Resampling& resampling);

/// Resamples the sums that `DrawKind::Buckets` made, as if each of the resampling's buckets were
/// one unit. A resampling of that same kind leaves out each bucket in turn.
Tallies resample_buckets(Backend& backend, const Tallies& by_bucket, const Resampling& resampling);

/// What is summed. Each comment says how a slice is divided into cells, then the sums of a cell.
/// Saved accumulators hold these numbers, so a new kind goes at the end.
enum class SumKind : u8 {
  Outcomes,      // One cell a class: tn, fp, fn, tp.
  Matrix,        // One for each true and predicted class: the weight.
  AllRight,      // One cell: the weight, and that of the rows with every label predicted right.
  TopK,          // One cell: the weight, and that of the rows whose class is in the top `size`.
  FlagLosses,    // One a score column: the weight, log loss, squared error and positives.
  RowLosses,     // One cell: the weight, log loss and squared error of class scores.
  ClassLosses,   // One a true class: the same sums.
  Calibration,   // `size` bins of the probability: the weight, probabilities and positives.
  Regression,    // One cell: the `terms` of the prediction and the target.
  ByPrediction,  // `size` even bins of the prediction between two `numbers`: the `terms`.
  ByResidual,    // Such bins of the target minus the prediction: the weight.
  GroupAucs,     // One cell: the tally of `GroupAuc`.
  GroupValues,   // One cell: the weight, and the groups' values of the `metric`.
  EqualBins,     // As `Calibration`, between each slice's edges in `numbers`.
  Terms,         // One cell: the weight, and the one or two sums of the formula `metric`.
  GroupMeans,    // One cell: the tally of the formula `metric`, which is one group_mean.
};

struct SumQuery {
  SumKind kind = SumKind::Regression;
  i32 size = 0;
  std::vector<double> numbers{};  // The ends of the bins, or each slice's centre for `Spread`.
  TermKind terms = TermKind::Errors;
  std::string metric{};

  BM_FIELDS(kind, size, numbers, terms, metric)
};

/// Builds the query for the targets' spread. It measures them from each slice's mean, since
/// squaring targets that are far from 0 would lose precision.
SumQuery spread_about_means(const SumTable& observed_errors);

/// Gives the sums of some slices in some resamples. The rows are grouped once, when it is made, so
/// that each batch of slices can be summed without sorting again.
using RowSums = std::function<Tallies(Range slices, const Resampling& resampling)>;

/// A model's scores, sorted once so that they can be swept for many resamples.
class RankedScores {
 public:
  virtual ~RankedScores() = default;
  virtual kernels::RocSweep sweep(const kernels::SweepRequest& request) = 0;
  virtual kernels::Curves curves(const kernels::CurveRequest& request) = 0;
  // These two take the requests that `Backend` describes.
  virtual Array<kernels::BlockPiece> cut_blocks(const kernels::SweepRequest& request,
                                                kernels::Resolution resolution) = 0;
  virtual Array<Sums> influences(const kernels::SweepRequest& request) = 0;
  /// Whether each entry has the key of its unit, and so can be drawn for by itself.
  virtual bool has_keys() const = 0;
};

/// Curves need the scores kept. Metrics can often do without a full sort, and the values of the
/// whole data can share one with those of the slices.
enum class RankingUse : u8 { SharedMetrics, Metrics, Bands, Curves };

class Aggregator {
 public:
  virtual ~Aggregator() = default;

  /// An evaluation calls this first for each slicing.
  virtual SampleSizes sample_sizes(SamplingDesign& design) = 0;
  virtual RowSums sum(SamplingDesign& design, ModelData& model, const SumQuery& query) = 0;
  /// With `buckets`, the ranking need serve only resamples of those. An aggregator that keeps only
  /// sums has no scores to rank, and throws.
  virtual std::shared_ptr<RankedScores> rank(SamplingDesign& design, ModelData& model,
                                             kernels::Layout layout, RankingUse use,
                                             Buckets buckets);

  /// Returns the number of rows at [slice][true class][predicted class]. The counts are cached in
  /// the design, since both the metrics and the figures need them.
  const Array<i64>& confusion_counts(SamplingDesign& design, ModelData& model);

 private:
  virtual Array<i64> count_confusion(SamplingDesign& design, ModelData& model) = 0;
};

/// Downloads counts in the narrowest type that holds them, as most cells of a large matrix are 0.
std::vector<i64> fetch_counts(const Workspace& workspace, const Array<i64>& counts);

}  // namespace bulkmetrics::host
