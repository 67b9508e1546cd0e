// Metrics of how well scores put the rows in order.
#pragma once

#include "kernels/metrics/descriptor.hpp"

namespace bulkmetrics::kernels {

/// The totals from sweeping the thresholds of one ranked list of scores.
struct RankingTally {
  double positives;
  double negatives;
  double twice_area;  // Twice the area under the ROC curve, in pairs of rows.
  double folded;      // The sum or maximum of the metric's term over the thresholds.

  BM_INLINE double support() const { return positives; }
  BM_INLINE double pairs() const { return positives * negatives; }

  /// Sums of weights can round past 1, which no ranking metric exceeds.
  BM_INLINE Value given_positives(double number) const {
    return positives > 0 ? Value{number > 1 ? 1 : number} : no_positives();
  }

  BM_INLINE Value given_both_classes(double number) const {
    return positives > 0 && !(pairs() > 0) ? no_negatives() : given_positives(number);
  }
};

struct RocAuc {
  using Tally = RankingTally;
  static constexpr MetricInfo info{"roc_auc", Pass::Ranking, kClassifiers, kOfOneClass,
                                   kShareOfPairs};

  BM_INLINE static Value value(const Tally& of) {
    return of.given_both_classes(of.twice_area / (2 * of.pairs()));
  }
};

struct AveragePrecision {
  using Tally = RankingTally;
  static constexpr MetricInfo info{
      .name = "average_precision",
      .pass = Pass::Ranking,
      .tasks = kClassifiers,
      .traits = kOfOneClass | kPrevalence,
      .statistic = {Kind::Proportion, Among::Positives, Among::Positives, 0.5},
      .step = StepKind::AveragePrecision};

  BM_INLINE static Value value(const Tally& of) {
    return of.given_positives(of.folded / of.positives);
  }
};

/// The partial AUC on McClish's scale, where chance is 0.5 and a perfect ranking 1.
struct PartialAuc {
  using Tally = RankingTally;
  static constexpr MetricInfo info{
      .name = "partial_auc@",
      .pass = Pass::Ranking,
      .tasks = kClassifiers,
      .traits = kOfOneClass,
      .statistic = kShareOfPairs,
      .parameter = Parameter{"0.1", {1e-100, 1}, "a false positive rate above 0 and up to 1"},
      .step = StepKind::PartialAuc};

  BM_INLINE static Value value(const Tally& of, double max_fpr) {
    const double chance = max_fpr * max_fpr / 2;
    const double area = of.folded / of.pairs();
    return of.given_both_classes((1 + (area - chance) / (max_fpr - chance)) / 2);
  }
};

struct KolmogorovSmirnov {
  using Tally = RankingTally;
  static constexpr MetricInfo info{.name = "ks",
                                   .pass = Pass::Ranking,
                                   .tasks = kClassifiers,
                                   .traits = kOfOneClass,
                                   .statistic = {Kind::Maximum, Among::Positives, Among::Negatives},
                                   .step = StepKind::Ks};

  BM_INLINE static Value value(const Tally& of) {
    return of.given_both_classes(of.folded / of.pairs());
  }
};

struct TprAtFpr {
  using Tally = RankingTally;
  static constexpr MetricInfo info{
      .name = "tpr_at_fpr@",
      .pass = Pass::Ranking,
      .tasks = kClassifiers,
      .traits = kOfOneClass,
      .statistic = kShareOfPositives,
      .parameter = Parameter{"0.01", {0, 1}, "a false positive rate from 0 to 1"},
      .step = StepKind::TprAtFpr};

  BM_INLINE static Value value(const Tally& of) {
    return of.given_both_classes(of.folded / of.positives);
  }
};

struct PrecisionAtRecall {
  using Tally = RankingTally;
  static constexpr MetricInfo info{
      .name = "precision_at_recall@",
      .pass = Pass::Ranking,
      .tasks = kClassifiers,
      .traits = kOfOneClass | kPrevalence,
      .statistic = {Kind::Proportion, Among::Positives, Among::Positives, 0.1},
      .parameter = Parameter{"0.9", {0, 1}, "a recall from 0 to 1"},
      .step = StepKind::PrecisionAtRecall};

  BM_INLINE static Value value(const Tally& of) { return of.given_positives(of.folded); }
};

/// The rate of errors at which the false positive and false negative rates are equal, on the ROC
/// curve with straight pieces.
struct EqualErrorRate {
  using Tally = RankingTally;
  static constexpr MetricInfo info{.name = "eer",
                                   .pass = Pass::Ranking,
                                   .tasks = kClassifiers,
                                   .traits = kOfOneClass | kLoss,
                                   .statistic = kShareOfPairs,
                                   .step = StepKind::EqualError};

  BM_INLINE static Value value(const Tally& of) {
    return of.given_both_classes(1 - min(of.folded / of.pairs(), 1.0));
  }
};

constexpr Parameter kBudget{.typical = "10%",
                            .accepted = {1, 1e15, true},
                            .meaning = "a share such as 1%, or a whole number of rows",
                            .takes_share = true};

/// Among the rows with the highest scores. A tie at the cut gets its expected part.
struct RecallInTop {
  using Tally = RankingTally;
  static constexpr MetricInfo info{.name = "recall@",
                                   .pass = Pass::Ranking,
                                   .tasks = kBinary,
                                   .traits = kPrevalence | kOnlyByName,
                                   .statistic = kShareOfPositives,
                                   .parameter = kBudget,
                                   .step = StepKind::Top};
  BM_INLINE static Value value(const Tally& of) {
    return of.given_positives(of.folded / of.positives);
  }
};

struct PrecisionInTop {
  using Tally = RankingTally;
  static constexpr MetricInfo info{
      .name = "precision@",
      .pass = Pass::Ranking,
      .tasks = kBinary,
      .traits = kPrevalence | kOnlyByName,
      .statistic = {Kind::Proportion, Among::Positives, Among::Negatives},
      .parameter = kBudget,
      .step = StepKind::Top};
  BM_INLINE static Value value(const Tally& of) {
    return of.positives + of.negatives > 0 ? Value{min(of.folded, 1.0)} : no_weight();
  }
};

/// The mean of the groups' own AUCs, each weighted by its rows.
struct GroupAuc {
  struct Tally {
    double groups;
    double weighted_aucs;
    double weight;
    double with_both_classes;
  };
  static constexpr MetricInfo info{"group_auc", Pass::GroupAuc, kBinary};

  BM_INLINE static Value value(const Tally& of) {
    Value mean = ratio(of.weighted_aucs, of.weight, undefined("no group has both classes"));
    mean.parts = static_cast<i64>(of.groups);
    mean.defined_parts = static_cast<i64>(of.with_both_classes);
    return mean;
  }
};

/// Hand and Till's mean, over pairs of classes, of each one's AUC against the other.
struct OneVsOneAuc {
  using Tally = RankingTally;
  static constexpr MetricInfo info{"roc_auc_ovo", Pass::PairRanking, kMulticlass, 0, kShareOfPairs};

  /// The cells are at [class][other class].
  BM_INLINE static Value of_slice(const SliceTallies<Tally>& cells, Average average) {
    const auto classes = static_cast<i64>(std::sqrt(static_cast<double>(cells.size)));
    i64 first = 0;
    i64 second = 0;
    return mean_of(classes * (classes - 1) / 2, average, [&](i64 /*pair*/) {
      if (++second == classes) second = ++first + 1;
      const Tally own = cells[first * classes + second];
      const Tally other = cells[second * classes + first];
      const double both = RocAuc::value(own).number + RocAuc::value(other).number;
      return Part{{both / 2, "fewer than two classes occur"}, own.positives + own.negatives};
    });
  }
};

struct TopKAccuracy {
  using Tally = RowValues;
  static constexpr MetricInfo info{
      .name = "top_k_accuracy@",
      .pass = Pass::TopK,
      .tasks = kMulticlass,
      .traits = kPrevalence,
      .statistic = kShareOfRows,
      .parameter = Parameter{"5", {1, 100'000, true}, "a whole number of classes"}};

  BM_INLINE static Value value(const Tally& credits) { return mean(credits.sum, credits.weight); }
};

using RankingMetrics =
    Descriptors<RocAuc, AveragePrecision, PartialAuc, KolmogorovSmirnov, TprAtFpr,
                PrecisionAtRecall, EqualErrorRate, GroupAuc, OneVsOneAuc, TopKAccuracy>;
using BudgetMetrics = Descriptors<RecallInTop, PrecisionInTop>;

}  // namespace bulkmetrics::kernels
