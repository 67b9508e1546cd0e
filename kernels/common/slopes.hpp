// The derivatives of the ranking metrics that are sums over steps, by the weight of one row.
#pragma once

#include "kernels/common/steps.hpp"

namespace bulkmetrics::kernels {

/// The derivatives of one step's term by the weight of a positive and by that of a negative.
struct Slopes {
  ClassSums<double> tied;    // For a row in the step's own tie group.
  ClassSums<double> higher;  // For a row with a higher score.
};

/// The metric must be a sum. A partial area also depends on the total of the negatives. That adds
/// the same to the slope of each, which cancels when the area is divided by the total.
template <StepKind kKind>
BM_INLINE Slopes slopes_of(const Step& step, const StepMetric& metric) {
  const double positives = step.group.positives;
  if (kKind == StepKind::AveragePrecision) {
    const double precision = precision_of(step.tp(), step.fp(), metric.negative_weight);
    const double share = precision * positives / max(step.tp(), kTiny);
    const ClassSums<double> higher{share * (1 - precision),
                                   -share * precision * metric.negative_weight};
    return {{precision + higher.positives, higher.negatives}, higher};
  }
  const Step of_one{step.above, {1, step.group.negatives}, step.total};
  const double width = add_step<StepKind::PartialAuc>(0, of_one, metric);
  const double room = room_before(step, metric.bound);
  // This is the share of the step's negatives that lie within the bound.
  const double within = room > kBoundSlack * step.total.negatives
                            ? min(room / max(step.group.negatives, kTiny), 1.0)
                            : 0;
  return {{width, -positives * within * within / 2}, {0, -positives * within}};
}

/// The weight of each class, and the sum of its rows' weights times their slopes.
struct InfluenceSums {
  double positives;
  double negatives;
  double positive_slopes;
  double negative_slopes;
};

/// Estimates a resample's sum over the steps from its influences. It is exact for the observed
/// rows. Average precision's sum grows in proportion to all weights together, so it is the sum of
/// the slopes. An area under the ROC curve grows in proportion to each class by itself, and the
/// estimate is exact whenever only one class has changed.
BM_INLINE double area_of(const InfluenceSums& drawn, const InfluenceSums& observed, StepKind kind) {
  if (kind == StepKind::AveragePrecision)
    return max(drawn.positive_slopes + drawn.negative_slopes, 0.0);
  const double more_negatives = drawn.negatives / observed.negatives;
  const double of_negatives = drawn.negative_slopes - observed.negative_slopes * more_negatives;
  return max(drawn.positive_slopes * drawn.negatives / observed.negatives +
                 of_negatives * drawn.positives / observed.positives,
             0.0);
}

}  // namespace bulkmetrics::kernels
