// Describes how an estimate varies about the true value, more cautiously than its resamples do.
//
// Resamples hold only the units that were seen. So the limits are Student's, from the resamples'
// spread, and each also allows for a kind of unit that the sample may lack: one of a proportion's
// rarer outcome, one at the far end of a scale, or one further out in a heavy tail.
#pragma once

#include "evaluate/result_batch.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {

/// The acceleration from which a result is dominated by outliers. It is infinite if none can be.
double outlier_bound_of(const ResultBatch& batch, const Evidence& evidence);

class ErrorModel {
 public:
  ErrorModel(const ResultBatch& batch, const Evidence& evidence, double value,
             const kernels::ResampleSummary& summary, bool is_difference);

  /// The method that replaces the resamples' own limits, if any does.
  std::optional<Interval> method() const { return method_; }
  double largest_bias() const { return std::max(-bias_.low, bias_.high); }
  /// The range that no value passes, as far as the metric or the data's scale shows one.
  kernels::ValueRange range() const { return range_; }

  /// Takes the limits that come straight from the resamples.
  Limits limits(Limits of_resamples) const;
  /// Tests the least difference that the bias leaves.
  double p_value() const;

 private:
  Limits limits_on_scale(double spread) const;

  const Evidence& evidence_;
  double confidence_;
  double value_;
  double std_error_;
  double step_;                  // Of a proportion.
  double tail_step_ = 0;         // Its sign is the side of the tail.
  std::optional<Limits> scale_;  // It is set if the values pile up at one of its ends.
  kernels::ValueRange range_;
  bool is_curved_ = false;
  double freedom_;
  Limits bias_;
  std::optional<Interval> method_;
};

}  // namespace bulkmetrics::host
