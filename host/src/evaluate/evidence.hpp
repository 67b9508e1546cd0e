// Measures how much independent data one result rests on.
#pragma once

#include "evaluate/slicing_job.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {

/// Sizes are effective ones, by Kish's formula.
struct Evidence {
  double rows = kInfinity;      // The rows that the value is made of, such as a recall's positives.
  double clusters = kInfinity;  // Those that hold such rows, or the groups for a mean over groups.
  double smallest = kInfinity;  // The fewest rows or clusters of any class in the slice.
  double in_slice = kInfinity;  // All of the slice's rows or, if they are fewer, its clusters.
  double weight = 0;            // What the value counts for when slices are pooled.
  double step = 0;  // How far one more unit of the rarer outcome would move a proportion.
  double drop = 0;  // The share of the value that one more false alarm within a budget would cost.
  double std_error_inflation = 1;  // The resamples' standard error is multiplied by this.
  double run_variance = 0;         // The part of the variance that comes from the training runs.
  double run_freedom = kInfinity;  // The degrees of freedom of that part.
  double buckets = kInfinity;      // Those that stand for the units, if they are fewer than usual.
  Limits values{};                 // For a plain mean, the least and the largest value in the data.
  i64 parts = 0;                   // The classes, pairs or groups in a mean that have a value.
  bool is_mean_of_many = false;
  bool is_binomial = false;  // It is a share of independent rows of equal weight.
  bool counts_rows = false;  // It is a share of rows, and not an area or a point of a curve.
  bool is_plain = true;      // It has no weights, clusters or training runs.
  bool is_uneven = false;    // The weights or clusters differ much in size.

  double units() const { return std::min(rows, clusters); }
};

Evidence evidence_for(const SlicingJob& job, i32 model, const Estimand& estimand, i64 slice,
                      const Value& value);

/// The evidence for the difference between two models on the same rows.
Evidence paired(const Evidence& own, const Evidence& baseline);

/// What the comparison of a slice with other slices needs to know of a result.
struct ResultDetail {
  Evidence evidence;
  double bias = 0;                  // The most that noise may have moved the value, either way.
  double acceleration = 0;          // This is BCa's, and is 0 without a jackknife.
  std::vector<double> resamples{};  // They are kept only where slices can vary together.
};

}  // namespace bulkmetrics::host
