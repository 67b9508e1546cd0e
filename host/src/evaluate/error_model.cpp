#include "evaluate/error_model.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "evaluate/interval_method.hpp"

namespace bulkmetrics::host {
namespace {

/// With fewer units than this away from an end, a value's spread shows too little of its tail.
constexpr double kFewEvents = 15;
/// An unseen unit of a heavy tail lies so many times as far out as those that make up the variance.
constexpr double kFurtherOut = 3;
constexpr double kSkewSeenInShares = 0.5;
/// The number of all positives varies too, and hides the rest of a step in the budget.
constexpr double kShareOfDrop = 0.5;

/// The scale of a mean's values, if they pile up at one of its ends as shares and ratings do. It
/// runs from 0 to 1 or, for other values, to the whole number that the largest of them is.
std::optional<Limits> piled_scale(const Evidence& evidence, double value, double std_error) {
  const Limits values = evidence.values;
  if (std::isnan(values.low)) return std::nullopt;
  const bool is_share = values.low >= 0 && values.high <= 1;
  const Limits scale{std::min(values.low, 0.0), is_share ? 1 : std::max(values.high, 0.0)};
  const auto piles_at = [&](double end, double share_away) {
    const double events = std::pow(kernels::difference_of(value, end) / std_error, 2);
    return std::abs(value - end) <= 1e-12 * std::abs(end) ||
           is_below(events, std::min(kFewEvents, share_away * evidence.units()));
  };
  // Small values of any kind lie between 0 and 1, so it takes more to be piled at the bottom.
  const bool is_piled = (scale.high == std::floor(scale.high) && piles_at(scale.high, 1)) ||
                        ((is_share || values.low == values.high) && piles_at(scale.low, 0.25));
  return is_piled && scale.low < scale.high ? std::optional(scale) : std::nullopt;
}

/// Whether the top of a scale is full marks, as for shares and percentages, and so a true bound.
bool is_full_marks(Limits scale) {
  return scale.low == 0 && (scale.high == 1 || scale.high == 100);
}

Limits hull(Limits a, Limits b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

}  // namespace

double outlier_bound_of(const ResultBatch& batch, const Evidence& evidence) {
  const Metric& metric = batch.metric();
  if (!metric.is(kUnbounded) ||
      basic_interval(batch.settings(), metric, {.smallest = 0}) != Interval::Bca)
    return kInfinity;
  const double units = std::min(
      metric.info->pass == Pass::Losses ? evidence.smallest : evidence.rows, evidence.clusters);
  return outlier_bound(units);
}

ErrorModel::ErrorModel(const ResultBatch& batch, const Evidence& evidence, double value,
                       const kernels::ResampleSummary& summary, bool is_difference)
    : evidence_(evidence),
      confidence_(batch.settings().confidence),
      value_(value),
      std_error_(summary.std_error * evidence.std_error_inflation),
      step_(is_difference ? 0 : evidence.step),
      range_(batch.metric().info->range) {
  const BiasFactors factors = bias_factors(batch.metric(), evidence, is_difference);
  const double bias = summary.mean - value;
  bias_ = {std::min(factors.least * bias, factors.most * bias),
           std::max(factors.least * bias, factors.most * bias)};
  if (is_difference) {
    range_ = {range_.min - range_.max, range_.max - range_.min};
  } else {
    scale_ = piled_scale(evidence, value, std_error_);
    if (scale_ && is_full_marks(*scale_)) range_ = {scale_->low, scale_->high};
    // In a share of the variance such as R2, the targets' squares hide much of the errors' skew.
    const kernels::ValueRange all = batch.metric().info->range;
    const double acceleration = summary.acceleration / (all.max == 1 ? kSkewSeenInShares : 1);
    const bool has_room = std::isinf(acceleration > 0 ? all.max : all.min);
    if (has_room && std::abs(acceleration) > outlier_bound_of(batch, evidence))
      tail_step_ = kFurtherOut * 6 * acceleration * std_error_;
    // A budget that holds hardly any negatives cannot show in its resamples that it might.
    const double drop = evidence.drop * value;
    if (drop > 0 && is_below(std::pow(std_error_ / drop, 2), kFewEvents)) {
      tail_step_ = -kShareOfDrop * drop;
      if (!is_below(value, kFewEvents * step_)) step_ = 0;  // The positives in it are not few.
    }
  }
  // A step allows for there being few rows, but not for few clusters or a few heavy rows.
  const bool has_step = step_ > 0 || (scale_ && is_full_marks(*scale_));
  freedom_ = degrees_of_freedom(
      evidence, has_step && !evidence.is_uneven ? evidence.clusters : evidence.units(),
      summary.std_error, confidence_);

  const double events = is_difference ? std::pow(summary.std_error / evidence.step, 2)
                                      : std::min(value, 1 - value) / evidence.step;
  // Out-of-fold predictions share their training rows, which up to doubles the variance.
  const bool is_pooled = batch.job.data.has_folds && !batch.job.design.slicing.is_folds;
  if (factors.most > 0) {
    method_ = Interval::Debiased;
  } else if (freedom_ < kInfinity || (evidence.step > 0 && is_below(events, kFewEvents)) ||
             scale_ || tail_step_ != 0 || is_pooled || batch.job.by_time != nullptr ||
             needs_widening(evidence, is_difference)) {
    method_ = Interval::Widened;
  }
  is_curved_ = batch.metric().statistic.kind == Kind::Smooth && evidence.is_plain &&
               !is_difference && !is_pooled && !evidence.is_mean_of_many &&
               !is_below(evidence.units(), kFewEvents) && has_few_units(evidence);
  if (is_pooled) std_error_ *= std::numbers::sqrt2;
  if (!method_) return;
  // Resamples divide the variance by n and not n - 1. Those of Poisson vary in size, which makes up
  // for that unless the units are uneven or very few.
  const double freedom =
      std::max(degrees_of_freedom(has_step ? evidence.clusters : evidence.units()), 1.0);
  const bool makes_up = batch.settings().scheme == Scheme::Poisson && !evidence.is_uneven;
  std_error_ *= std::sqrt(1 + 1 / (makes_up ? freedom * freedom : freedom));
  // Bonett and Price add one row on which each model alone is right.
  if (is_difference && evidence.counts_rows)
    std_error_ = std::hypot(std_error_, std::numbers::sqrt2 * evidence.step);
}

Limits ErrorModel::limits(Limits of_resamples) const {
  // All of the rows that count may lie in one cluster, although the slice has others.
  if (is_one_unit(evidence_.clusters)) return {range_.min, range_.max};
  // Student's t allows for the doubt about the spread. About a step there is none.
  const double z = critical_z(confidence_);
  const double stretch = critical_t(confidence_, freedom_) / z;
  const double spread = stretch * std_error_;
  // In small data a curved metric leans to one side, which its resamples show and its spread does
  // not.
  const double down = is_curved_ ? stretch * (value_ - of_resamples.low) / z : spread;
  const double up = is_curved_ ? stretch * (of_resamples.high - value_) / z : spread;
  const auto around = [&](double centre) -> Limits {
    const Limits reach{centre - reach_with_step(down, std::max(-tail_step_, 0.0), z),
                       centre + reach_with_step(up, std::max(tail_step_, 0.0), z)};
    if (!(step_ > 0)) return reach;
    const Limits of_share = score_limits(centre, spread, step_, z);
    return tail_step_ != 0 ? hull(of_share, reach) : of_share;
  };
  Limits limits{around(value_ - bias_.high).low, around(value_ - bias_.low).high};
  if (method_ == Interval::Widened) limits = hull(limits, of_resamples);
  if (!scale_) return limits;
  return is_full_marks(*scale_) ? limits_on_scale(spread) : hull(limits, limits_on_scale(spread));
}

Limits ErrorModel::limits_on_scale(double spread) const {
  const double width = scale_->high - scale_->low;
  const Limits share = score_limits(std::clamp((value_ - scale_->low) / width, 0.0, 1.0),
                                    spread / width, 1 / evidence_.units(), critical_z(confidence_));
  const Limits limits{scale_->low + width * share.low, scale_->low + width * share.high};
  if (is_full_marks(*scale_) || evidence_.values.low < evidence_.values.high) return limits;
  // If all values are equal, nothing shows that they are at an end of their scale.
  return hull(limits, {2 * value_ - limits.high, 2 * value_ - limits.low});
}

double ErrorModel::p_value() const {
  const double least = std::clamp(0.0, value_ - bias_.high, value_ - bias_.low);
  // The noise that buckets add to the spread shows only far out, where the tests of many slices
  // lie.
  return p_value_of(least * value_ > 0 ? least : 0, std_error_,
                    std::min(freedom_, evidence_.buckets - 1));
}

}  // namespace bulkmetrics::host
