// What a threshold is chosen for.
#pragma once

#include "kernels/common/steps.hpp"

namespace bulkmetrics::kernels {

enum class ObjectiveKind : u8 { Cost, FBeta, RecallAtPrecision, PrecisionAtRecall, Recall };

struct Objective {
  ObjectiveKind kind = ObjectiveKind::Cost;
  double cost_fp = 1;
  double cost_fn = 1;
  double parameter = 0;        // Beta, or the floor.
  double negative_weight = 1;  // See `StepMetric`.

  /// How good it is to flag everything down to this step; -infinity if that misses the floor. A
  /// step without positives is never better than the one before it.
  BM_INLINE double gain(const Step& step) const {
    const double tp = step.tp();
    const double fp = step.fp() * negative_weight;
    double gain = cost_fn * tp - cost_fp * fp;  // What is saved against flagging nothing.
    if (kind == ObjectiveKind::FBeta) {
      gain = f_beta_of(tp, fp, step.total.positives - tp, parameter);
    } else if (kind == ObjectiveKind::RecallAtPrecision) {
      gain = reaches(tp, parameter, tp + fp) ? tp : -kInfinity;
    } else if (kind == ObjectiveKind::PrecisionAtRecall) {
      gain = reaches(tp, parameter, step.total.positives) ? precision_of(tp, fp, 1) : -kInfinity;
    } else if (kind == ObjectiveKind::Recall) {
      gain = reaches(tp, parameter, step.total.positives) ? 0 : -kInfinity;
    }
    return step.group.positives > 0 ? gain : -kInfinity;
  }

  /// Of equal thresholds the highest wins, unless the lower has more recall at the same precision.
  BM_INLINE bool prefers_lower(double higher_gain, double lower_gain) const {
    return kind == ObjectiveKind::PrecisionAtRecall ? lower_gain >= higher_gain
                                                    : lower_gain > higher_gain;
  }
};

}  // namespace bulkmetrics::kernels
