#include "evaluate/slice_test.hpp"

#include <algorithm>
#include <cmath>

#include "evaluate/interval_method.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

/// Only proportions and plain means follow the pooled rows' law in slices of fewer units.
constexpr double kMinUnitsForCurvedMetrics = 20;
/// With fewer rows for each class, resamples do not show the bias of a mean over classes.
constexpr double kMinRowsPerPart = 2;

double square(double number) { return number * number; }

bool is_testable(const Metric& metric, const Evidence& evidence) {
  if (evidence.is_mean_of_many &&
      evidence.rows < kMinRowsPerPart * static_cast<double>(evidence.parts))
    return false;
  const Kind kind = metric.statistic.kind;
  return kind == Kind::Proportion || kind == Kind::Mean ||
         (evidence.units() >= kMinUnitsForCurvedMetrics && can_be_tested(metric, evidence));
}

}  // namespace

void SliceTest::add(Measured slice) {
  if (std::isnan(slice.result.value)) return;
  weight_ += slice.detail.evidence.weight;
  weighted_values_ += slice.detail.evidence.weight * slice.result.value;
}

/// Without resamples, a nominal variance still ranks the slices.
double SliceTest::whole_variance() const {
  const double value = whole_.result.value;
  const Evidence& evidence = whole_.detail.evidence;
  if (!evidence.is_binomial && !std::isnan(whole_.result.std_error))
    return square(whole_.result.std_error);
  const bool is_plain_loss = metric_.is(kLoss) && metric_.statistic.kind != Kind::Proportion;
  return (is_plain_loss ? square(value) : std::abs(value * (1 - value))) / evidence.rows;
}

SliceTest::Outcome SliceTest::operator()(Measured slice) const {
  const Evidence& own = slice.detail.evidence;
  const Evidence& all = whole_.detail.evidence;
  const double value = slice.result.value;
  const double others = weight_ - own.weight;
  if (std::isnan(value) || !(others > 1e-12 * weight_)) return {};
  const double sign = metric_.is(kLoss) ? 1 : -1;
  Outcome outcome{.rest = (weighted_values_ - own.weight * value) / others};
  outcome.is_worse = sign * (value - outcome.rest) > 1e-12 * std::abs(outcome.rest);
  const bool has_spread = all.is_binomial || !std::isnan(whole_.result.std_error);
  outcome.is_test = has_spread && is_testable(metric_, own) && can_be_tested(metric_, all);
  if (!outcome.is_worse) return outcome;

  // All slices can be worse than the whole data, as with the AUC, and small ones can all look
  // better. So a slice must be worse than both the whole and the mean of the slices.
  const double null =
      sign * std::max(sign * weighted_values_ / weight_, sign * whole_.result.value);
  const double gap = sign * (value - null) - slice.detail.bias;
  const double share = std::fmin(own.rows / all.rows, own.clusters / all.clusters);
  const double narrowed = share / std::max(1 - own.weight / weight_, 1e-12);
  outcome.z = metric_.statistic.kind == Kind::Proportion && null > 0 && null < 1
                  ? deviate_of_proportion(slice, gap, null, narrowed)
                  : deviate_of_mean(slice, gap, narrowed);
  // The pooled variance is itself uncertain if there are few clusters.
  if (all.clusters < kInfinity) outcome.z = normal_deviate_of(outcome.z, degrees_of_freedom(all));
  if (has_spread && !outcome.is_test) outcome.z = std::min(outcome.z, 0.0);
  return outcome;
}

/// Takes the slice for so many binomial trials as give it the pooled variance, or its own if that
/// is larger. `share` is its part of the whole data's information.
double SliceTest::deviate_of_proportion(Measured slice, double gap, double null,
                                        double share) const {
  const auto trials_of = [](double value, double variance) {
    return value * (1 - value) / variance;
  };
  const Evidence& own = slice.detail.evidence;
  const double of_rest = 1 - own.weight / weight_;
  double trials = trials_of(whole_.result.value, whole_variance()) * share;
  if (!own.is_binomial && slice.result.std_error > 0 &&
      slice.result.value * (1 - slice.result.value) > 0)
    trials =
        std::fmin(trials, trials_of(slice.result.value, square(slice.result.std_error)) / of_rest);
  const double corrected = gap - 0.5 / (trials * of_rest);  // The counts are whole numbers.
  return binomial_deviate(corrected, metric_.is(kLoss) ? null : 1 - null, trials);
}

double SliceTest::deviate_of_mean(Measured slice, double gap, double share) const {
  const Evidence& own = slice.detail.evidence;
  double variance = whole_variance() / share;
  double skewness = 6 * std::abs(whole_.detail.acceleration);
  if (metric_.statistic.kind == Kind::Mean) {
    // A loss cannot be negative, which skews it at least as much as a gamma law.
    if (metric_.is(kLoss) && metric_.info->range.min == 0)
      skewness = std::max(skewness, 2 * std::sqrt(whole_variance()) / whole_.result.value);
  } else {
    variance = std::fmax(variance, square(slice.result.std_error) * (1 - own.weight / weight_));
  }
  const double z = gamma_deviate(gap / std::sqrt(variance), skewness / std::sqrt(share));
  return metric_.statistic.kind == Kind::Mean ? z : normal_deviate_of(z, degrees_of_freedom(own));
}

}  // namespace bulkmetrics::host
