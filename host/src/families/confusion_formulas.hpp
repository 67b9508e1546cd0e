// The confusion family's formulas.
#pragma once

#include <algorithm>
#include <cmath>

#include "families/family.hpp"

namespace bulkmetrics::host {

/// One class against the rest.
struct Outcomes {
  double tn = 0;
  double fp = 0;
  double fn = 0;
  double tp = 0;

  double total() const { return tn + fp + fn + tp; }
  Outcomes flipped() const { return {tp, fn, fp, tn}; }

  friend Outcomes operator+(const Outcomes& a, const Outcomes& b) {
    return {a.tn + b.tn, a.fp + b.fp, a.fn + b.fn, a.tp + b.tp};
  }
};

/// A metric of the whole matrix, from each class's outcomes.
template <class OutcomesAt>
Value matrix_metric(MetricKind kind, i64 classes, const OutcomesAt& outcomes_at) {
  if (kind == MetricKind::BalancedAccuracy) {
    return mean_of(classes, Average::Macro, [&](i64 label) {
      const Outcomes of = outcomes_at(label);
      return Part{ratio(of.tp, of.tp + of.fn, kNoWeight), 1};
    });
  }
  // Sums of products of cells, not differences of squares, which cancel when one class dominates.
  double right = 0;
  double wrong = 0;
  double covariance = 0;
  double true_variance = 0;
  double predicted_variance = 0;
  double chance_disagreement = 0;
  for (i64 label = 0; label < classes; ++label) {
    const Outcomes of = outcomes_at(label);
    right += of.tp;
    wrong += of.fn;
    covariance += of.tp * of.tn - of.fp * of.fn;
    true_variance += (of.tp + of.fn) * (of.fp + of.tn);
    predicted_variance += (of.tp + of.fp) * (of.fn + of.tn);
    chance_disagreement += (of.tp + of.fn) * (of.fn + of.tn);
  }
  if (kind == MetricKind::Accuracy) return proportion(right, right + wrong, kNoWeight);
  if (kind == MetricKind::CohenKappa) {
    return ratio(covariance, chance_disagreement, "labels and predictions are all of one class");
  }
  return ratio(covariance, std::sqrt(true_variance * predicted_variance),
               true_variance > 0 ? "only one class is predicted" : "only one class occurs");
}

inline Value class_metric(const Metric& metric, const Outcomes& of) {
  switch (metric.kind) {
    case MetricKind::Tp:
      return {of.tp};
    case MetricKind::Fp:
      return {of.fp};
    case MetricKind::Fn:
      return {of.fn};
    case MetricKind::Tn:
      return {of.tn};
    case MetricKind::Precision:
      return proportion(of.tp, of.tp + of.fp, "nothing is predicted positive");
    case MetricKind::Recall:
      return proportion(of.tp, of.tp + of.fn, kNoPositives);
    case MetricKind::Specificity:
      return proportion(of.tn, of.tn + of.fp, kNoNegatives);
    case MetricKind::FBeta:
      return {kernels::f_beta_of(of.tp, of.fp, of.fn, metric.parameter),
              "there are no positives, true or predicted"};
    default: {
      const Value value =
          matrix_metric(metric.kind, 2, [&](i64 label) { return label == 0 ? of.flipped() : of; });
      if (value.defined_parts == value.parts) return value;
      return undefined(of.tp + of.fn > 0 ? kNoNegatives : kNoPositives);
    }
  }
}

}  // namespace bulkmetrics::host
