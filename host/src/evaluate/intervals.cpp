#include "evaluate/intervals.hpp"

#include <algorithm>
#include <cmath>

#include "evaluate/caveats.hpp"
#include "evaluate/interval_method.hpp"

namespace bulkmetrics::host {
namespace {

using RecordAt = std::function<Estimate&(i64)>;

bool takes_bca(const ResultBatch& batch, double sample_size) {
  return choose_interval(batch.settings(), batch.metric(), sample_size) == Interval::Bca;
}

void set_delong(const ResultBatch& batch, const RecordAt& record_at,
                const std::vector<double>& std_errors, double min) {
  batch.for_each([&](i64 index) {
    Estimate& estimate = record_at(index);
    const double std_error = std_errors[batch.slice(index)];
    if (std::isnan(estimate.value)) return;
    if (std::isnan(std_error))
      return append_note(estimate.note, "DeLong's variance needs two rows of each class");
    estimate.std_error = std_error;
    const Limits limits = normal_limits(estimate.value, std_error, batch.settings().confidence);
    set_limits(estimate, Interval::DeLong, {std::max(limits.low, min), std::min(limits.high, 1.0)});
  });
}

void set_bootstrap(const ResultBatch& batch, const RecordAt& record_at,
                   const Variation& variation) {
  // A few outliers can skew an unbounded metric however many rows there are, so it takes BCa
  // whenever the acceleration shows them.
  const double outlier_bound =
      batch.metric().is(kUnbounded) && takes_bca(batch, 0) ? kOutlierAcceleration : kInfinity;
  std::vector<kernels::WantedSummary> wanted(batch.size());
  batch.for_each([&](i64 index) {
    const Estimate& estimate = record_at(index);
    const bool bca = takes_bca(batch, sample_size(batch, index, variation));
    wanted[index] = {estimate.value, bca ? -kInfinity : outlier_bound, !estimate.interval};
  });
  const std::vector<kernels::ResampleSummary> summaries = batch.job.data.backend().summarise(
      {std::move(wanted), variation.bootstrap.data(), batch.settings().resamples,
       variation.jackknife.data(), batch.settings().confidence});
  batch.for_each([&](i64 index) {
    Estimate& estimate = record_at(index);
    const kernels::ResampleSummary& summary = summaries[index];
    if (std::isnan(estimate.value)) return;
    estimate.valid_resamples = summary.valid;
    estimate.condensed = batch.condensed[index] != 0;
    estimate.std_error = summary.std_error;
    if (estimate.interval) return;
    if (std::abs(summary.acceleration) > outlier_bound) add_caveat(estimate, kOutliers);
    set_limits(estimate, summary.is_bca ? Interval::Bca : Interval::Percentile,
               {summary.low, summary.high});
    if (!estimate.interval) append_note(estimate.note, "too few valid resamples for an interval");
  });
}

}  // namespace

double sample_size(const ResultBatch& batch, i64 index, const Variation& variation) {
  const double rows = batch.job.sample_sizes.limiting_size(batch.slice(index));
  if (!batch.metric().is<kernels::GroupAuc>()) return rows;
  return std::min(rows, static_cast<double>(variation.defined_parts[index]));
}

bool needs_jackknife(const ResultBatch& batch) {
  // Always compute the jackknife for unbounded and per-group metrics: a few outliers or groups can
  // skew them however many rows there are.
  const Metric& metric = batch.metric();
  double smallest = metric.is(kUnbounded) || metric.is<kernels::GroupAuc>() ? 0 : kInfinity;
  for (i64 slice = batch.slices.begin; slice < batch.slices.end; ++slice)
    smallest = std::min(smallest, batch.job.sample_sizes.limiting_size(slice));
  return takes_bca(batch, smallest);
}

void set_limits(Estimate& estimate, Interval method, Limits limits) {
  if (std::isnan(limits.low)) return;
  estimate.interval = method;
  estimate.low = limits.low;
  estimate.high = limits.high;
}

void set_intervals(const ResultBatch& batch, const RecordAt& record_at, const Variation& variation,
                   double min) {
  if (variation.delong != nullptr) return set_delong(batch, record_at, *variation.delong, min);
  if (variation.bootstrap.data() != nullptr) set_bootstrap(batch, record_at, variation);
}

}  // namespace bulkmetrics::host
