// Metrics of predicted against true classes.
#pragma once

#include "kernels/metrics/descriptor.hpp"

namespace bulkmetrics::kernels {

/// The confusion counts of one class against the rest.
struct Outcomes {
  double tn = 0;
  double fp = 0;
  double fn = 0;
  double tp = 0;

  BM_INLINE double total() const { return tn + fp + fn + tp; }
  BM_INLINE double support() const { return tp + fn; }
};

/// Presents one class and the rest as a two-class matrix, so that multiclass formulas apply.
struct BothClasses {
  static constexpr i64 size = 2;
  Outcomes of;

  BM_INLINE Outcomes operator[](i64 label) const {
    return label == 0 ? Outcomes{of.tp, of.fn, of.fp, of.tn} : of;
  }
};

/// The sums behind accuracy, MCC and kappa. The variances are sums of products of cells, since the
/// usual differences of squares lose precision when one class dominates.
struct Agreement {
  double right = 0;
  double wrong = 0;
  double covariance = 0;
  double true_variance = 0;
  double predicted_variance = 0;
  double chance_disagreement = 0;

  template <class Classes>
  BM_INLINE explicit Agreement(const Classes& classes) {
    for (i64 label = 0; label < classes.size; ++label) {
      const Outcomes of = classes[label];
      right += of.tp;
      wrong += of.fn;
      covariance += of.tp * of.tn - of.fp * of.fn;
      true_variance += (of.tp + of.fn) * (of.fp + of.tn);
      predicted_variance += (of.tp + of.fp) * (of.fn + of.tn);
      chance_disagreement += (of.tp + of.fn) * (of.fn + of.tn);
    }
  }
};

constexpr MetricInfo count_info(std::string_view name) {
  return {name, Pass::Outcomes, kClassifiers, kOfOneClass | kCount | kNoDirection | kPrevalence,
          {},   kNotNegative};
}

struct TruePositives {
  using Tally = Outcomes;
  static constexpr MetricInfo info = count_info("tp");
  BM_INLINE static Value value(const Tally& of) { return {of.tp}; }
};

struct FalsePositives {
  using Tally = Outcomes;
  static constexpr MetricInfo info = count_info("fp");
  BM_INLINE static Value value(const Tally& of) { return {of.fp}; }
};

struct FalseNegatives {
  using Tally = Outcomes;
  static constexpr MetricInfo info = count_info("fn");
  BM_INLINE static Value value(const Tally& of) { return {of.fn}; }
};

struct TrueNegatives {
  using Tally = Outcomes;
  static constexpr MetricInfo info = count_info("tn");
  BM_INLINE static Value value(const Tally& of) { return {of.tn}; }
};

struct Accuracy {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"accuracy", Pass::Outcomes, kBinary | kMulticlass,
                                   kBinomial | kPrevalence, kShareOfRows};

  template <class Classes>
  BM_INLINE static Value of_slice(const Classes& classes) {
    const Agreement sums(classes);
    return proportion(sums.right, sums.right + sums.wrong, no_weight());
  }

  BM_INLINE static Value value(const Tally& of) { return of_slice(BothClasses{of}); }
};

/// A multilabel row counts only if all of its labels are right.
struct SubsetAccuracy {
  using Tally = RowValues;
  static constexpr MetricInfo info{"accuracy", Pass::AllRight, kMultilabel, kBinomial | kPrevalence,
                                   kShareOfRows};

  BM_INLINE static Value value(const Tally& right) {
    return proportion(right.sum, right.weight, no_weight());
  }
};

struct BalancedAccuracy {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"balanced_accuracy", Pass::Outcomes, kClassifiers, 0,
                                   kShareOfPairs};

  template <class Classes>
  BM_INLINE static Value of_slice(const Classes& classes) {
    return mean_of(classes.size, Average::Macro, [&](i64 label) {
      const Outcomes of = classes[label];
      return Part{ratio(of.tp, of.support(), no_weight()), 1};
    });
  }

  BM_INLINE static Value value(const Tally& of) {
    const Value both = of_slice(BothClasses{of});
    if (both.defined_parts == both.parts) return both;
    return of.support() > 0 ? no_negatives() : no_positives();
  }
};

struct Precision {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"precision",
                                   Pass::Outcomes,
                                   kClassifiers,
                                   kOfOneClass | kBinomial | kPrevalence,
                                   {Kind::Proportion, Among::Positives, Among::Negatives}};

  BM_INLINE static Value value(const Tally& of) {
    return proportion(of.tp, of.tp + of.fp,
                      not_predicted("nothing is predicted positive", of.fn > 0));
  }
};

struct Recall {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"recall", Pass::Outcomes, kClassifiers, kOfOneClass | kBinomial,
                                   kShareOfPositives};

  BM_INLINE static Value value(const Tally& of) {
    return proportion(of.tp, of.tp + of.fn, no_positives());
  }
};

struct Specificity {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"specificity", Pass::Outcomes, kClassifiers,
                                   kOfOneClass | kBinomial, kShareOfNegatives};

  BM_INLINE static Value value(const Tally& of) {
    return proportion(of.tn, of.tn + of.fp, no_negatives());
  }
};

struct NegativePredictiveValue {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"npv",
                                   Pass::Outcomes,
                                   kClassifiers,
                                   kOfOneClass | kBinomial | kPrevalence,
                                   {Kind::Proportion, Among::Negatives, Among::Positives}};

  BM_INLINE static Value value(const Tally& of) {
    return proportion(of.tn, of.tn + of.fn,
                      not_predicted("nothing is predicted negative", of.fp > 0));
  }
};

struct FalsePositiveRate {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"fpr", Pass::Outcomes, kClassifiers,
                                   kOfOneClass | kBinomial | kLoss, kShareOfNegatives};

  BM_INLINE static Value value(const Tally& of) {
    return proportion(of.fp, of.fp + of.tn, no_negatives());
  }
};

struct FalseNegativeRate {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"fnr", Pass::Outcomes, kClassifiers,
                                   kOfOneClass | kBinomial | kLoss, kShareOfPositives};

  BM_INLINE static Value value(const Tally& of) {
    return proportion(of.fn, of.fn + of.tp, no_positives());
  }
};

/// The share of the rows that are predicted positive.
struct SelectionRate {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"selection_rate", Pass::Outcomes, kClassifiers,
                                   kOfOneClass | kBinomial | kPrevalence | kNoDirection,
                                   kShareOfRows};

  BM_INLINE static Value value(const Tally& of) {
    return proportion(of.tp + of.fp, of.total(), no_weight());
  }
};

struct FBeta {
  using Tally = Outcomes;
  static constexpr MetricInfo info{
      .name = "f",
      .pass = Pass::Outcomes,
      .tasks = kClassifiers,
      .traits = kOfOneClass | kPrevalence,
      .statistic = {Kind::Proportion, Among::Positives, Among::All, 2},
      .parameter = Parameter{"1", {1e-6, 1e6}, "a beta from 1e-6 to 1e6"}};

  BM_INLINE static Value value(const Tally& of, double beta) {
    return {f_beta_of(of.tp, of.fp, of.fn, beta), "there are no positives, true or predicted",
            2 * of.tp + of.fp + of.fn};
  }
};

/// Intersection over union, or Jaccard's index.
struct IntersectionOverUnion {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"iou",
                                   Pass::Outcomes,
                                   kClassifiers,
                                   kOfOneClass | kBinomial | kPrevalence,
                                   {Kind::Proportion, Among::Positives, Among::All}};

  BM_INLINE static Value value(const Tally& of) {
    return proportion(of.tp, of.tp + of.fp + of.fn,
                      undefined("there are no positives, true or predicted"));
  }
};

struct MatthewsCorrelation {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"mcc",       Pass::Outcomes, kClassifiers,
                                   kPrevalence, kOfBothClasses, {-1, 1}};

  template <class Classes>
  BM_INLINE static Value of_slice(const Classes& classes) {
    const Agreement sums(classes);
    return ratio(sums.covariance, std::sqrt(sums.true_variance * sums.predicted_variance),
                 sums.true_variance > 0 ? not_predicted("only one class is predicted", true)
                                        : undefined("only one class occurs"));
  }

  BM_INLINE static Value value(const Tally& of) { return of_slice(BothClasses{of}); }
};

struct CohenKappa {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"cohen_kappa", Pass::Outcomes, kClassifiers,
                                   kPrevalence,   kOfBothClasses, {-1, 1}};

  template <class Classes>
  BM_INLINE static Value of_slice(const Classes& classes) {
    const Agreement sums(classes);
    return ratio(sums.covariance, sums.chance_disagreement,
                 undefined("labels and predictions are all of one class"));
  }

  BM_INLINE static Value value(const Tally& of) { return of_slice(BothClasses{of}); }
};

/// The share of the rows that have a class, which drift reports.
struct LabelRate {
  using Tally = Outcomes;
  static constexpr MetricInfo info{"", Pass::Custom, 0, 0, kShareOfRows};

  BM_INLINE static Value value(const Tally& of) {
    return proportion(of.support(), of.total(), no_weight());
  }
};

using ConfusionMetrics =
    Descriptors<TruePositives, FalsePositives, FalseNegatives, TrueNegatives, Accuracy,
                SubsetAccuracy, BalancedAccuracy, Precision, Recall, Specificity,
                NegativePredictiveValue, FalsePositiveRate, FalseNegativeRate, SelectionRate, FBeta,
                IntersectionOverUnion, MatthewsCorrelation, CohenKappa, LabelRate>;

}  // namespace bulkmetrics::kernels
