// Metrics that are the mean of a value for each row, or for each group of rows.
#pragma once

#include "kernels/metrics/regression.hpp"

namespace bulkmetrics::kernels {

/// The mean of the caller's values, which are summed as their own errors against 0.
struct MeanValue {
  using Tally = SignedErrors;
  static constexpr MetricInfo info{
      "mean", Pass::Regression, kMean, kUnbounded, kRowMean, kAnyNumber, {}, {}, Tally::kTerms};

  BM_INLINE static Value value(const Tally& of) { return MeanError::value(of); }
};

/// Takes the place of `MeanValue` if every value is 0 or 1.
struct ShareOfOnes {
  using Tally = SignedErrors;
  static constexpr MetricInfo info{"", Pass::Regression, kMean, kBinomial, kShareOfRows, {0, 1}, {},
                                   {}, Tally::kTerms};

  BM_INLINE static Value value(const Tally& of) {
    return proportion(of.over, of.weight, no_weight());
  }
};

/// The chance that some of k samples passes, if they are drawn from one problem's without
/// replacement. It is 1 - C(n - c, k) / C(n, k).
struct PassChance {
  using Tally = RowValues;
  static constexpr MetricInfo info{"", Pass::Custom};

  BM_INLINE static Value value(const Tally& samples, double k) {
    // The product is the same with k and c swapped, so the shorter one is taken.
    const double failing = max(k, samples.sum);
    double all_fail = 1;
    for (i64 drawn = 0; drawn < static_cast<i64>(min(k, samples.sum)) && all_fail > 0; ++drawn)
      all_fail *= max(1 - failing / (samples.weight - static_cast<double>(drawn)), 0.0);
    return {1 - all_fail};
  }
};

/// The chance that all of them pass, which is the chance that none fails.
struct AllPassChance {
  using Tally = RowValues;
  static constexpr MetricInfo info{"", Pass::Custom};
  BM_INLINE static Value value(const Tally& samples, double k) {
    return {1 - PassChance::value({samples.weight, samples.weight - samples.sum, 0, 0}, k).number};
  }
};

/// Each group is given a value before anything is resampled, and then stands for its rows.
struct MeanOverGroups {
  using Tally = RowValues;

  BM_INLINE static Value value(const Tally& of) { return mean(of.sum, of.weight); }
};

constexpr Accepted kCutoffs{1, 1e9, true};

struct PassAtK : MeanOverGroups {
  static constexpr MetricInfo info{
      .name = "pass@",
      .pass = Pass::GroupValues,
      .tasks = kMean,
      .statistic = kShareOfRows,
      .parameter = Parameter{"1", kCutoffs, "a whole number of samples"}};
};

struct PassAllK : MeanOverGroups {
  static constexpr MetricInfo info{
      .name = "pass^",
      .pass = Pass::GroupValues,
      .tasks = kMean,
      .traits = kOnlyByName,
      .statistic = kShareOfRows,
      .parameter = Parameter{"2", kCutoffs, "a whole number of samples"}};
};

/// `usual` is the cutoff of the name without "@", if that is allowed.
constexpr MetricInfo query_info(std::string_view name, QueryKind kind, std::optional<double> usual,
                                Statistic statistic = kShareOfRows, ValueRange range = {0, 1}) {
  return {.name = name,
          .pass = Pass::GroupValues,
          .tasks = kRanking,
          .statistic = statistic,
          .range = range,
          .parameter = Parameter{"10", kCutoffs, "a whole number of items", usual},
          .query = kind};
}

struct Ndcg : MeanOverGroups {
  static constexpr MetricInfo info = query_info("ndcg@", QueryKind::Ndcg, kInfinity);
};

struct Dcg : MeanOverGroups {
  static constexpr MetricInfo info =
      query_info("dcg@", QueryKind::Dcg, kInfinity, kRowMean, kNotNegative);
};

struct ReciprocalRank : MeanOverGroups {
  static constexpr MetricInfo info = query_info("mrr@", QueryKind::ReciprocalRank, kInfinity);
};

struct MeanAveragePrecision : MeanOverGroups {
  static constexpr MetricInfo info = query_info("map@", QueryKind::AveragePrecision, kInfinity);
};

struct RecallAtK : MeanOverGroups {
  static constexpr MetricInfo info = query_info("recall@", QueryKind::Recall, {});
};

struct PrecisionAtK : MeanOverGroups {
  static constexpr MetricInfo info = query_info("precision@", QueryKind::Precision, {});
};

struct HitRate : MeanOverGroups {
  static constexpr MetricInfo info = query_info("hit_rate@", QueryKind::Hit, {});
};

using MeanMetrics =
    Descriptors<MeanValue, ShareOfOnes, PassChance, AllPassChance, PassAtK, PassAllK, Ndcg, Dcg,
                ReciprocalRank, MeanAveragePrecision, RecallAtK, PrecisionAtK, HitRate>;

}  // namespace bulkmetrics::kernels
