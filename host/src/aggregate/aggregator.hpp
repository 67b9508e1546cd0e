// All that an evaluation asks of the rows. The answers of blocks of rows merge, so each function
// here either runs the kernels or passes the question to `PreparedData::elsewhere`.
#pragma once

#include <memory>
#include <vector>

#include "prepare/sample_sizes.hpp"

namespace bulkmetrics::host {

/// Sums on the host, at [slice][cell][lane], for a run of slices with `width` cells each.
struct SumTable {
  std::vector<Sums> sums;
  i64 width = 1;
  i64 resamples = 1;
  i64 unnormalised_rows = 0;  // Of class losses: those whose probabilities do not sum to 1.

  BM_FIELDS(sums, width, resamples, unnormalised_rows)

  const Sums& at(i64 slice, i64 cell, i64 resample) const {
    return sums[(slice * width + cell) * resamples + resample];
  }
};

/// The same in the back end's memory.
struct Tallies {
  Array<Sums> sums;
  i64 width = 1;
  i64 resamples = 1;
  i64 unnormalised_rows = 0;

  SumTable to_host() const { return {sums.to_host(), width, resamples, unnormalised_rows}; }
};

Tallies upload(Backend& backend, const SumTable& table);

/// `grouping` has the same number of cells for each slice of the design.
Tallies sum_slices(const SamplingDesign& design, const Grouping& grouping, Range slices,
                   const Terms& terms, const Units& units, const Resampling& resampling);

/// The cells of a slice, and the terms that are summed in each.
enum class SumKind : u8 {
  Outcomes,            // By class: tn, fp, fn, tp.
  Matrix,              // By true and predicted class: the weight.
  AllRight,            // The weight, and that of the rows with every class right.
  TopK,                // The weight and the credit, for k = `size`.
  FlagLosses,          // By column: `TermKind::Probability`.
  ClassLosses,         // By class: the weight, the log loss and the squared error.
  Calibration,         // By `size` bins of the (top class's) probability: `TermKind::Calibration`.
  Errors,              // `TermKind::Errors`.
  Spread,              // `TermKind::Spread`, about the centres in `numbers`.
  ValuesByPrediction,  // By `size` even bins between two `numbers`: `TermKind::Values`.
  ErrorsByPrediction,
  ValuesByResidual,
};

struct SumQuery {
  SumKind kind = SumKind::Errors;
  i32 size = 0;
  std::vector<double> numbers{};

  BM_FIELDS(kind, size, numbers)
};

/// Deviations from each slice's mean keep their digits when the targets are far from 0.
SumQuery spread_about_means(const SumTable& observed_errors);

/// A query, made ready for many runs of slices and resamples.
class RowSums {
 public:
  virtual ~RowSums() = default;
  virtual Tallies tally(Range slices, const Resampling& resampling) = 0;
};

/// A model's scores in order.
class RankedScores {
 public:
  virtual ~RankedScores() = default;
  virtual kernels::RocSweep sweep(const kernels::SweepRequest& request) = 0;
  virtual kernels::Curves curves(i64 max_points) = 0;
};

enum class RankingUse : u8 { Metrics, Bands, Curves };

std::unique_ptr<RowSums> sum_rows(SamplingDesign& design, ModelData& model, const SumQuery& query);
/// The means of any value for each row, by slice.
std::unique_ptr<RowSums> sum_values(SamplingDesign& design, const View& values);
std::unique_ptr<RankedScores> rank_rows(SamplingDesign& design, ModelData& model,
                                        kernels::Layout layout, RankingUse use);
/// Rows at [slice][true class][predicted class], each taken `count` times.
const Array<i64>& confusion_counts(SamplingDesign& design, ModelData& model);
/// Downloads counts in the narrowest type that holds them, as most cells of a large matrix are 0.
std::vector<i64> fetch_counts(const Workspace& workspace, const Array<i64>& counts);

/// Answers for rows that are not in a `PreparedData`. `model` is a place among its models.
class Aggregator {
 public:
  virtual ~Aggregator() = default;
  virtual SampleSizes sample_sizes(const SamplingDesign& design) = 0;
  virtual SumTable sum(const SamplingDesign& design, i32 model, const SumQuery& query, Range slices,
                       const Resampling& resampling) = 0;
  virtual std::unique_ptr<RankedScores> rank(const SamplingDesign& design, i32 model,
                                             kernels::Layout layout) = 0;
  virtual std::vector<i64> confusion_counts(const SamplingDesign& design, i32 model) = 0;
};

}  // namespace bulkmetrics::host
