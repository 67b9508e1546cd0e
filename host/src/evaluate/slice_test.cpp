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

bool is_testable(const Metric& metric, const Evidence& evidence) {
  if (evidence.is_mean_of_many &&
      is_below(evidence.rows, kMinRowsPerPart * static_cast<double>(evidence.parts)))
    return false;
  const Kind kind = metric.statistic.kind;
  return kind == Kind::Proportion || kind == Kind::Mean ||
         (!is_below(evidence.units(), kMinUnitsForCurvedMetrics) &&
          can_be_tested(metric, evidence));
}

}  // namespace

SliceTest::SliceTest(const SliceSpreads& slices)
    : slices_(slices),
      metric_(slices.metric()),
      sign_(metric_.is(kLoss) ? 1 : -1),
      parts_(slices.size()) {
  double weight = 0;
  for (i64 slice = 0; slice < slices.size(); ++slice) {
    const auto [result, detail] = slices[slice];
    if (std::isnan(result.value)) continue;
    weight += detail.evidence.weight;
    mean_ += detail.evidence.weight * result.value;
  }
  mean_ /= weight;
  // All slices can be worse than the whole data, as with the AUC, and small ones can all look
  // better. So a slice must be worse than both the whole and the mean of the slices.
  null_ = sign_ * std::max(sign_ * mean_, sign_ * slices.whole().result.value);
  is_proportion_ = metric_.statistic.kind == Kind::Proportion && null_ > 0 && null_ < 1;
  for (i64 slice = 0; slice < slices.size(); ++slice) {
    if (!std::isnan(slices[slice].result.value)) parts_[slice] = part_of(slice, weight);
  }
  for (i64 slice = 0; slice < slices.size(); ++slice) {
    Part& own = parts_[slice];
    const Range others =
        slices.are_independent() ? Range{slice, slice + 1} : Range{0, slices.size()};
    for (i64 other = others.begin; other < others.end; ++other) {
      own.covariance += own.std_error * parts_[other].weight * parts_[other].std_error *
                        slices.correlation(slice, other);
    }
    variance_of_mean_ += own.weight * own.covariance;
    independent_variance_ += square(own.weight * own.std_error);
    doubt_of_mean_ += std::pow(own.weight, 4) * own.doubt;
  }
}

SliceTest::Part SliceTest::part_of(i64 slice, double weight) const {
  const auto [result, detail] = slices_[slice];
  const Evidence& evidence = detail.evidence;
  // The variance of a proportion goes with its value, and is wanted at the value of the null.
  const auto at_null = [&](double variance, double value) {
    if (!is_proportion_) return variance;
    return value > 0 && value < 1 ? variance * null_ * (1 - null_) / (value * (1 - value)) : 0;
  };
  const double own =
      evidence.is_binomial ? 0 : std::fmax(at_null(square(result.std_error), result.value), 0.0);
  const double pooled = at_null(slices_.pooled_variance(slice), slices_.whole().result.value);
  return {.weight = evidence.weight / weight,
          .std_error = std::sqrt(std::fmax(own, pooled)),
          .doubt = square(own) / slices_.freedom(slice)};
}

SliceTest::Outcome SliceTest::operator()(i64 slice) const {
  const auto [result, detail] = slices_[slice];
  const Measured whole = slices_.whole();
  const double others = 1 - parts_[slice].weight;
  if (std::isnan(result.value) || !(others > 1e-12)) return {};
  Outcome outcome{.rest = (mean_ - parts_[slice].weight * result.value) / others};
  outcome.is_worse = sign_ * (result.value - outcome.rest) > 1e-12 * std::abs(outcome.rest);
  const bool has_spread = whole.detail.evidence.is_binomial || !std::isnan(whole.result.std_error);
  // Only the rows of a plain share have a known spread, so any other slice must show its own.
  const bool shows_spread =
      detail.evidence.is_binomial || reason_for_no_limits(metric_, detail.evidence) == nullptr;
  outcome.is_test = has_spread && shows_spread && is_testable(metric_, detail.evidence) &&
                    can_be_tested(metric_, whole.detail.evidence);
  if (!outcome.is_worse) return outcome;
  outcome.z = deviate_of(slice, sign_ * (result.value - null_) - detail.bias);
  if (has_spread && !outcome.is_test) outcome.z = std::min(outcome.z, 0.0);
  return outcome;
}

/// `gap` is how much worse the slice is than the mean of all slices, itself among them.
double SliceTest::deviate_of(i64 slice, double gap) const {
  const Part& own = parts_[slice];
  const Measured whole = slices_.whole();
  const double others = 1 - own.weight;
  const double if_independent =
      square(own.std_error) * (1 - 2 * own.weight) + independent_variance_;
  const double variance = std::max(square(own.std_error) - 2 * own.covariance + variance_of_mean_,
                                   1e-12 * if_independent);
  double z = 0;
  if (is_proportion_) {
    const double trials = null_ * (1 - null_) / variance;
    const double corrected = gap - 0.5 / (trials * others);  // The counts are whole numbers.
    z = binomial_deviate(corrected, metric_.is(kLoss) ? null_ : 1 - null_, trials);
  } else {
    double skewness = 6 * std::abs(whole.detail.acceleration);
    // A loss cannot be negative, which skews it at least as much as a gamma law.
    if (metric_.statistic.kind == Kind::Mean && metric_.is(kLoss) && metric_.info->range.min == 0)
      skewness = std::max(skewness, 2 * std::sqrt(slices_.whole_variance()) / whole.result.value);
    z = gamma_deviate(gap / std::sqrt(variance),
                      skewness * std::sqrt(others / slices_.share(slice)));
  }
  // These are Satterthwaite's degrees of freedom. The pooled variance has no more than its
  // clusters.
  const double doubt = (std::pow(others, 4) - std::pow(own.weight, 4)) * own.doubt + doubt_of_mean_;
  const double units = doubt > 0 ? square(if_independent) / doubt + 1 : kInfinity;
  double freedom = degrees_of_freedom(std::min(units, whole.detail.evidence.clusters));
  // All slices have the same training runs, so their degrees of freedom do not add up.
  if (whole.detail.evidence.run_variance > 0) freedom = std::min(freedom, slices_.freedom(slice));
  return normal_deviate_of(z, freedom);
}

}  // namespace bulkmetrics::host
