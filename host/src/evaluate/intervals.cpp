#include "evaluate/intervals.hpp"

#include <algorithm>
#include <cmath>

#include "evaluate/caveats.hpp"
#include "evaluate/error_model.hpp"
#include "evaluate/interval_method.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::ResampleSummary;

bool takes_bca(const ResultBatch& batch, double smallest) {
  return basic_interval(batch.settings(), batch.metric(), {.smallest = smallest}) == Interval::Bca;
}

/// A maximum that noise alone could reach may be no more than noise.
bool is_within_chance(const ResultBatch& batch, const Evidence& evidence,
                      const Estimate& estimate) {
  constexpr double kChanceInErrors = 1.55;  // This is how far chance lifts it on average.
  return batch.metric().statistic.kind == Kind::Maximum && !evidence.is_mean_of_many &&
         estimate.value <
             (kChanceInErrors + critical_z(batch.settings().confidence)) * estimate.std_error;
}

void apply(const ErrorModel& model, Estimate& estimate) {
  if (!model.method()) return;
  const Limits limits = model.limits({estimate.low, estimate.high});
  set_limits(estimate, *model.method(),
             {std::clamp(limits.low, model.range().min, model.range().max),
              std::clamp(limits.high, model.range().min, model.range().max)});
}

void remove_limits(Estimate& estimate, const char* reason) {
  estimate.low = estimate.high = estimate.std_error = kNaN;
  estimate.interval.reset();
  append_note(estimate.note, reason);
}

/// Applies the rules that every interval keeps, unless its method was asked for by name.
void finish(const ResultBatch& batch, const Evidence& evidence, Estimate& estimate) {
  const Interval asked = batch.settings().interval;
  if (!estimate.interval || asked == Interval::Percentile || asked == Interval::Bca) return;
  estimate.low = std::min(estimate.low, estimate.value);
  estimate.high = std::max(estimate.high, estimate.value);
  // A threshold takes few values, and can well be the same in every resample.
  if (is_point(estimate) && has_few_units(evidence) && !batch.metric().is(kNotCompared))
    remove_limits(estimate, "a few equal values cannot show how far the value varies");
}

/// Only the automatic methods allow for small data.
bool is_enough_to_test(const ResultBatch& batch, const Evidence& evidence) {
  return is_automatic(batch.settings(), batch.metric())
             ? can_be_tested(batch.metric(), evidence)
             : !is_below(evidence.smallest, kReliableTest);
}

using RecordAt = std::function<Estimate&(i64)>;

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

/// Sets the percentile or BCa limits, and calls `refine(index, summary)` where that was possible.
template <class Refine>
void set_bootstrap(const ResultBatch& batch, const RecordAt& record_at, const Variation& variation,
                   const Refine& refine) {
  const i64 pairs = std::ssize(variation.evidence) / batch.size();
  std::vector<kernels::WantedSummary> wanted(variation.evidence.size());
  batch.for_each(
      [&](i64 index) {
        const Estimate& estimate = record_at(index);
        const Evidence& evidence = variation.evidence[index];
        const bool bca = takes_bca(batch, evidence.smallest);
        wanted[index] = {estimate.value, bca ? -kInfinity : outlier_bound_of(batch, evidence),
                         !estimate.interval};
      },
      pairs);
  const std::vector<ResampleSummary> summaries = batch.job.data.backend().summarise(
      {std::move(wanted), variation.bootstrap.data(), batch.settings().resamples,
       variation.jackknife.data(), batch.settings().confidence});
  batch.for_each(
      [&](i64 index) {
        Estimate& estimate = record_at(index);
        const ResampleSummary& summary = summaries[index];
        if (std::isnan(estimate.value)) return;
        estimate.valid_resamples = summary.valid;
        estimate.condensed = batch.condensed[index % batch.size()] != 0;
        estimate.std_error = summary.std_error;
        if (const char* reason = reason_for_no_limits(batch.metric(), variation.evidence[index]))
          return remove_limits(estimate, reason);
        if (estimate.interval) return;
        if (std::abs(summary.acceleration) > outlier_bound_of(batch, variation.evidence[index]))
          add_caveat(estimate, kOutliers);
        if (batch.job.data.has_heavy_weights && batch.job.design.slicing.is_whole())
          add_caveat(estimate, kHeavyWeights);
        set_limits(estimate, summary.is_bca != 0 ? Interval::Bca : Interval::Percentile,
                   {summary.low, summary.high});
        if (!estimate.interval)
          return append_note(estimate.note, "too few valid resamples for an interval");
        refine(index, summary);
        finish(batch, variation.evidence[index], estimate);
      },
      pairs);
}

}  // namespace

bool needs_jackknife(const ResultBatch& batch) {
  // Always compute the jackknife for unbounded and per-group metrics: a few outliers or groups can
  // skew them however many rows there are.
  const Metric& metric = batch.metric();
  double smallest = metric.is(kUnbounded) || metric.takes(Pass::GroupAuc) ? 0 : kInfinity;
  for (i64 slice = batch.slices.begin; slice < batch.slices.end; ++slice)
    smallest = std::min(smallest, batch.job.sample_sizes.limiting_size(slice));
  if (batch.job.by_time != nullptr || batch.job.collect) smallest = 0;
  return takes_bca(batch, smallest);
}

bool is_point(const Estimate& estimate) {
  return estimate.high - estimate.low <= 1e-13 * std::abs(estimate.high) &&
         std::isfinite(estimate.high);
}

void set_limits(Estimate& estimate, Interval method, Limits limits) {
  if (std::isnan(limits.low)) return;
  estimate.interval = method;
  estimate.low = limits.low;
  estimate.high = limits.high;
}

void set_result_intervals(const ResultBatch& batch, i32 model, const Variation& variation) {
  const auto result_at = [&](i64 index) -> Result& { return batch.result(model, index); };
  if (variation.delong != nullptr) return set_delong(batch, result_at, *variation.delong, 0);
  if (variation.bootstrap.data() == nullptr) return;
  const Metric& metric = batch.metric();
  const bool is_biased =
      metric.statistic.kind == Kind::Maximum || metric.statistic.kind == Kind::Distance;
  set_bootstrap(batch, result_at, variation, [&](i64 index, const ResampleSummary& summary) {
    Result& result = result_at(index);
    const Evidence& evidence = variation.evidence[index];
    const ErrorModel errors(batch, evidence, result.value, summary, false);
    if (ResultDetail* detail = batch.detail(model, index)) {
      detail->bias = errors.largest_bias();
      detail->acceleration = summary.acceleration;
    }
    if (!is_automatic(batch.settings(), metric)) {
      if (is_biased) append_note(result.note, "biased upward by noise, and so is its interval");
      return;
    }
    apply(errors, result);
    // Only the scale of a plain mean or a share tells what an event that was not seen would add.
    if (metric.is_formula() && is_point(result))
      return remove_limits(result,
                           "all resamples are equal, as without events, so they cannot show how "
                           "far the value varies");
    if (is_within_chance(batch, evidence, result)) result.low = metric.info->range.min;
    const bool is_outside =
        kernels::difference_of(result.value, std::clamp(result.value, result.low,
                                                        std::max(result.low, result.high))) != 0;
    if (is_biased || is_outside) {
      append_note(result.note,
                  cat("biased ", is_biased || result.value > result.high ? "upward" : "downward",
                      " by noise, which its interval allows for"));
    }
  });
}

double p_value_of_difference(const ResultBatch& batch, const Evidence& evidence, double value,
                             const ResampleSummary& summary) {
  if (!is_enough_to_test(batch, evidence)) return kNaN;
  return is_automatic(batch.settings(), batch.metric())
             ? ErrorModel(batch, evidence, value, summary, true).p_value()
             : p_value_of(value, summary.std_error);
}

void set_comparison_intervals(const ResultBatch& batch, std::span<const i32> pairs,
                              const Variation& variation) {
  const auto comparison_at = [&](i64 index) -> Comparison& {
    return batch.comparison(pairs[index / batch.size()], index % batch.size());
  };
  const Metric& metric = batch.metric();
  const bool automatic = is_automatic(batch.settings(), metric);
  if (variation.delong != nullptr) {
    set_delong(batch, comparison_at, *variation.delong, -1);
  } else if (variation.bootstrap.data() != nullptr) {
    set_bootstrap(batch, comparison_at, variation, [&](i64 index, const ResampleSummary& summary) {
      Comparison& comparison = comparison_at(index);
      const ErrorModel errors(batch, variation.evidence[index], comparison.value, summary, true);
      if (!automatic) return;
      apply(errors, comparison);
      comparison.p_value = errors.p_value();
    });
  }
  batch.for_each(
      [&](i64 index) {
        Comparison& comparison = comparison_at(index);
        const Evidence& evidence = variation.evidence[index];
        if (!automatic) comparison.p_value = p_value_of(comparison.value, comparison.std_error);
        if (comparison.valid_resamples && !(comparison.std_error > 0) &&
            std::isnan(comparison.p_value))
          append_note(comparison.note, "the difference has no spread, so it has no p-value");
        if (is_enough_to_test(batch, evidence) || std::isnan(comparison.p_value)) return;
        add_caveat(comparison, kUnreliablePValue);
        // A method that was asked for keeps its p-value.
        if (automatic || metric.statistic.kind == Kind::Chosen) comparison.p_value = kNaN;
      },
      std::ssize(pairs));
}

}  // namespace bulkmetrics::host
