// Ranking metrics that need the totals above each threshold, as terms of one step of the curve.
#pragma once

#include <cmath>

#include "kernels/common/roc_tally.hpp"

namespace bulkmetrics::kernels {

/// The move along the curves that one tie group makes. A group that drew no rows moves nowhere,
/// and each term below allows for that.
struct Step {
  ClassSums<double> above;
  ClassSums<double> group;
  ClassSums<double> total;

  BM_INLINE double tp() const { return above.positives + group.positives; }
  BM_INLINE double fp() const { return above.negatives + group.negatives; }
};

enum class StepKind : u8 {
  AveragePrecision,
  PartialAuc,
  Ks,
  TprAtFpr,
  PrecisionAtRecall,
  EqualError,
  Top
};

/// A metric that is a sum or a maximum over the steps that gain positives.
struct StepMetric {
  StepKind kind = StepKind::AveragePrecision;
  double bound = 0;
  /// What a negative weighs when a positive weighs 1. It lets one weight a class share the
  /// unweighted ranking; of all the terms only precision feels it.
  double negative_weight = 1;
  /// `Top` flags the share `bound` of the weight and this much more, where a positive weighs 1.
  double fixed_budget = 0;
  bool per_flagged =
      false;  // Whether `Top` divides the positives that it finds by all that it flags.

  BM_INLINE constexpr bool is_sum() const {
    return kind == StepKind::AveragePrecision || kind == StepKind::PartialAuc;
  }
};

/// Merges the results of two stretches of steps.
struct SumOrMaximum {
  bool sum;

  BM_INLINE double operator()(double a, double b) const { return sum ? a + b : max(a, b); }
};

/// Forgives rounding in `bound * total`, so that 3 of 10 meets a bound of 0.3 from either side.
constexpr double kBoundSlack = 1e-13;
constexpr double kTiny = std::numeric_limits<double>::min();

BM_INLINE bool reaches(double part, double share, double whole) {
  return part >= share * (1 - kBoundSlack) * whole;
}

BM_INLINE bool stays_within(double part, double share, double whole) {
  return part <= share * (1 + kBoundSlack) * whole;
}

/// NaN if there are no positives, true or predicted.
BM_INLINE double f_beta_of(double tp, double fp, double fn, double beta) {
  const double square = beta * beta;
  const double hits = (1 + square) * tp;
  return hits / (hits + square * fn + fp);
}

BM_INLINE double precision_of(double tp, double fp, double negative_weight) {
  return tp / max(tp + fp * negative_weight, kTiny);
}

/// The negatives that can still be passed, at the start of a step, before a bound on their share.
BM_INLINE double room_before(const Step& step, double bound) {
  return max(bound * step.total.negatives - step.above.negatives, 0.0);
}

/// Adds one step to `so_far`. The result is not yet divided by the class totals.
template <StepKind kKind>
BM_INLINE double add_step(double so_far, const Step& step, const StepMetric& metric) {
  const ClassSums<double> total = step.total;
  if constexpr (kKind == StepKind::AveragePrecision) {
    return so_far +
           step.group.positives * precision_of(step.tp(), step.fp(), metric.negative_weight);
  } else if constexpr (kKind == StepKind::PartialAuc) {
    // The horizontal strip between the step and the bound: its mean width times its height.
    const double room = room_before(step, metric.bound);
    const double run = step.group.negatives;
    const double width = run <= room ? room - run / 2 : room * room / (2 * max(run, kTiny));
    return so_far + step.group.positives * width;
  } else if constexpr (kKind == StepKind::Ks) {
    const double before =
        step.above.positives * total.negatives - step.above.negatives * total.positives;
    const double after = step.tp() * total.negatives - step.fp() * total.positives;
    return max(so_far, max(std::abs(before), std::abs(after)));
  } else if constexpr (kKind == StepKind::TprAtFpr) {
    const bool allowed = stays_within(step.fp(), metric.bound, total.negatives);
    return max(so_far, allowed ? step.tp() : 0.0);
  } else if constexpr (kKind == StepKind::EqualError) {
    // The lower of recall and specificity is highest where they cross. Both are times the pairs.
    const double recall = step.above.positives * total.negatives;
    const double specificity = (total.negatives - step.above.negatives) * total.positives;
    const double rise = step.group.positives * total.negatives;
    const double fall = step.group.negatives * total.positives;
    const double along = clamped(specificity - recall, 0.0, rise + fall) / max(rise + fall, kTiny);
    return max(so_far, min(recall + along * rise, specificity - along * fall));
  } else if constexpr (kKind == StepKind::Top) {
    // The positives found rise along the curve, and the budget left for them falls. They meet at
    // the cut.
    const double all = total.positives + metric.negative_weight * total.negatives;
    const double budget = min(metric.bound * all + metric.fixed_budget, all);
    const double room = budget - metric.negative_weight * step.above.negatives;
    const double fall = metric.negative_weight * step.group.negatives;
    const double size = step.group.positives + fall;
    const double along = clamped(room - step.above.positives, 0.0, size) / max(size, kTiny);
    const double found =
        min(step.above.positives + along * step.group.positives, room - along * fall);
    return max(so_far, metric.per_flagged ? found / max(budget, kTiny) : found);
  } else {
    const bool allowed = reaches(step.tp(), metric.bound, total.positives);
    const double precision = precision_of(step.tp(), step.fp(), metric.negative_weight);
    return max(so_far, allowed ? precision : 0.0);
  }
}

}  // namespace bulkmetrics::kernels
