// The derivatives of the ranking metrics that are sums over steps, by the weight of one row.
#pragma once

#include "kernels/common/steps.hpp"

namespace bulkmetrics::kernels {

/// The derivative of an area by the weight of a row of one tie group.
struct Slope {
  ClassSums<double> of_class;
  /// A resample repeats rows, and a repeated positive raises its own precision. Adding this times
  /// its weight to its slope gives the sums of slopes the same bias.
  double repeat = 0;

  BM_INLINE Slope plus(ClassSums<double> lower) const { return {of_class + lower, repeat}; }
};

/// What a row adds to the area.
BM_INLINE double influence_of(double weight, double slope, double repeat) {
  return weight * (slope + weight * repeat);
}

/// The derivatives of one step's term.
struct Slopes {
  Slope tied;                // For a row in the step's own tie group.
  ClassSums<double> higher;  // For a row with a higher score.
};

/// The metric must be a sum. A partial area also depends on the total of the negatives. That adds
/// the same to the slope of each, which cancels when the area is divided by the total.
template <StepKind kKind>
BM_INLINE Slopes slopes_of(const Step& step, const StepMetric& metric) {
  const double positives = step.group.positives;
  if (kKind == StepKind::AveragePrecision) {
    const double flagged = step.tp() + step.fp() * metric.negative_weight;
    const double per_flagged = 1 / max(flagged, kTiny);
    const double precision = step.tp() * per_flagged;
    const double gain = (1 - precision) * per_flagged;
    const ClassSums<double> higher{positives * gain,
                                   -positives * per_flagged * precision * metric.negative_weight};
    return {{{precision + higher.positives, higher.negatives}, positives > 0 ? gain : 0}, higher};
  }
  if (metric.bound == 1) {  // In the whole area, the totals tell what lies below a step.
    const ClassSums<double> below = step.total - step.above - step.group;
    return {{{below.negatives + step.group.negatives / 2, -below.positives - positives / 2}}, {}};
  }
  const Step of_one{step.above, {1, step.group.negatives}, step.total};
  const double width = add_step<StepKind::PartialAuc>(0, of_one, metric);
  const double room = room_before(step, metric.bound);
  // This is the share of the step's negatives that lie within the bound.
  const double within = room > kBoundSlack * step.total.negatives
                            ? min(room / max(step.group.negatives, kTiny), 1.0)
                            : 0;
  return {{{width, -positives * within * within / 2}}, {0, -positives * within}};
}

/// The terms that some tiles add to the slopes above them.
struct PassedTerms {
  ClassSums<double> terms;
  i64 tiles_with_ends = 0;  // The tiles in which a tie group ends.

  BM_INLINE friend PassedTerms operator+(const PassedTerms& a, const PassedTerms& b) {
    return {a.terms + b.terms, a.tiles_with_ends + b.tiles_with_ends};
  }
};

struct TileEdges {
  Slope first;  // The relative slope of the first tie group that ends in the tile.
  i64 tail;     // From this entry on, the tie group ends further down.
};

/// The weight of each class, and the sum of its rows' weights times their slopes.
struct InfluenceSums {
  double positives;
  double negatives;
  double positive_slopes;
  double negative_slopes;
};

/// Estimates a resample's sum over the steps from its influences. Average precision's sum grows in
/// proportion to all weights together, so it is the sum of the slopes. An area under the ROC curve
/// grows in proportion to each class by itself, and the estimate is exact whenever only one class
/// has changed.
BM_INLINE double area_of(const InfluenceSums& drawn, const InfluenceSums& observed, StepKind kind) {
  if (kind == StepKind::AveragePrecision)
    return max(drawn.positive_slopes + drawn.negative_slopes, 0.0);
  // The reciprocals are the same in all resamples.
  const double more_negatives = drawn.negatives * (1 / observed.negatives);
  const double more_positives = drawn.positives * (1 / observed.positives);
  const double of_negatives = drawn.negative_slopes - observed.negative_slopes * more_negatives;
  return max(drawn.positive_slopes * more_negatives + of_negatives * more_positives, 0.0);
}

}  // namespace bulkmetrics::kernels
