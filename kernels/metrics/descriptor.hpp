// What a metric's descriptor is made of. A descriptor is a struct with
//
//   info                    its `MetricInfo`
//   Tally                   the four sums that its formula reads, under their names
//   value(tally)            the formula for one cell: a slice, or one class of a slice. A metric
//                           with a parameter takes that as a second argument.
//   of_slice(tallies)       the formula over all cells of a slice, if it is not an average of
//                           `value`. It may take the `Average` as a second argument.
//
// The same formula gives the observed value on the host and the resampled ones on the back end.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>

#include "bulkmetrics/report.hpp"
#include "kernels/common/accepted.hpp"
#include "kernels/common/queries.hpp"
#include "kernels/common/steps.hpp"
#include "kernels/common/terms.hpp"

namespace bulkmetrics::kernels {

/// The pass over the rows that makes a metric's tallies.
enum class Pass : u8 {
  Ranking,         // Each score column in order.
  PairRanking,     // Each class's scores against each other class.
  GroupAuc,        // Each group's AUC.
  TopK,            // Whether the label is among the k highest scores.
  AllRight,        // Whether all labels of a row are predicted right.
  Outcomes,        // Each class's true and false positives and negatives.
  Losses,          // Log loss and squared error of probabilities.
  Calibration,     // Probabilities and outcomes, by bin.
  Regression,      // Terms of each prediction and its target.
  ErrorQuantiles,  // The absolute errors in order.
  GroupValues,     // A value for each query or problem.
  Formula,         // The passes of a formula's parts, which are built-in metrics or the next four.
  Terms,           // What each row adds to a formula's sums.
  TermQuantiles,   // The values of a term in order.
  GroupMeans,      // A formula within each group.
  Function,        // The caller's function of the rows and their weights.
  Custom,          // A pass that an analysis defines for itself.
};

/// Sets of tasks.
enum Tasks : unsigned {
  kBinary = 1U << static_cast<unsigned>(Task::Binary),
  kMulticlass = 1U << static_cast<unsigned>(Task::Multiclass),
  kMultilabel = 1U << static_cast<unsigned>(Task::Multilabel),
  kRegression = 1U << static_cast<unsigned>(Task::Regression),
  kMean = 1U << static_cast<unsigned>(Task::Mean),
  kRanking = 1U << static_cast<unsigned>(Task::Ranking),
  kClassifiers = kBinary | kMulticlass | kMultilabel,
  kEveryTask = kClassifiers | kRegression | kMean | kRanking,
};

/// Without `kLoss` or `kNoDirection`, a higher value is better.
enum Trait : unsigned {
  kLoss = 1,            // Lower is better.
  kCount = 2,           // It grows with the rows, so classes are not averaged nor slices compared.
  kBinomial = 4,        // It is rows out of rows, so Wilson's interval applies.
  kPrevalence = 8,      // It changes with the share of positives, so stratifying draws a warning.
  kOnlyByName = 16,     // It is not among "all".
  kOfOneClass = 32,     // A multiclass task gets a value for each class, as a multilabel one does.
  kUnbounded = 64,      // A few rows can carry most of it, so it is checked for outliers.
  kNoInterval = 256,    // It gets a value alone.
  kNotCompared = 512,   // Its difference between models means nothing.
  kOfLabels = 1024,     // It describes the labels, and is reported once for all models.
  kNoDirection = 2048,  // Neither higher nor lower is better.
};

/// What kind of statistic a metric is. With the size of the sample, this decides its interval.
enum class Kind : u8 {
  Smooth,      // A smooth function of sums.
  Mean,        // The mean of a value for each row, or its root.
  Proportion,  // A share of rows or of pairs of rows, from 0 to 1.
  Maximum,     // The largest of many noisy values, which noise pushes up.
  Distance,    // A sum of absolute gaps, which noise pushes up even if all are truly 0.
  Chosen,  // A median, or a value at a threshold that the same rows chose. Both jump with the data.
  Quantile,  // A formula of a quantile, which rests on the rows beyond that.
};

enum class Among : u8 { All, Positives, Negatives };

struct Statistic {
  Kind kind = Kind::Smooth;
  /// The rows that it rests on. For a proportion, those that can count for it and against it.
  Among part = Among::All;
  Among rest = Among::All;
  double step = 1;  // One more row can move a proportion by this much, over the number of rows.
};

constexpr Statistic kRowMean{Kind::Mean};
constexpr Statistic kOfBothClasses{Kind::Smooth, Among::Positives, Among::Negatives};
constexpr Statistic kShareOfRows{Kind::Proportion};
constexpr Statistic kShareOfPositives{Kind::Proportion, Among::Positives, Among::Positives};
constexpr Statistic kShareOfNegatives{Kind::Proportion, Among::Negatives, Among::Negatives};
constexpr Statistic kShareOfPairs{Kind::Proportion, Among::Positives, Among::Negatives, 0.4};

/// The number that ends a name such as `partial_auc@0.1` or `f2`.
struct Parameter {
  std::string_view typical;
  Accepted accepted;
  const char* meaning;
  std::optional<double> usual{};  // If it is set, the name without "@" stands for this value.
  bool takes_share = false;       // Whether it may also be a percentage.
};

/// Bounds that no value of a metric passes. Intervals are cut to them.
struct ValueRange {
  double min;
  double max;
};

constexpr ValueRange kNotNegative{0, kInfinity};
constexpr ValueRange kAnyNumber{-kInfinity, kInfinity};

struct MetricInfo {
  std::string_view name;  // Excludes the parameter. Empty if only analyses use the metric.
  Pass pass;
  unsigned tasks = 0;
  unsigned traits = 0;
  Statistic statistic{};
  ValueRange range{0, 1};
  std::optional<Parameter> parameter{};
  std::optional<StepKind> step{};    // The term that it takes from each step of the curve.
  std::optional<TermKind> terms{};   // What each row adds to a regression metric's tally.
  std::optional<QueryKind> query{};  // What a ranking task computes for each query.
};

/// A list of descriptors. It compiles far faster than a tuple of them would.
template <class... Metrics>
struct Descriptors {
  template <class Use>
  static void each(const Use& use) {
    (use(Metrics{}), ...);
  }
};

struct Value {
  double number = kNaN;
  const char* reason = nullptr;  // Why it is undefined. Only the host reads this.
  double trials = kNaN;          // For a proportion of rows, this is the denominator.
  i64 parts = 0;                 // The number of classes, pairs or groups in a mean.
  i64 defined_parts = 0;         // The number of those that had a value, or counted as 0.
  /// Whether it is undefined only through the model's own failing. For a mean, whether a part was.
  bool counts_as_zero = false;
  double run_variance =
      0;  // For a mean over training runs, what their spread adds to its variance.
};

BM_INLINE Value undefined(const char* reason) { return {.reason = reason}; }
BM_INLINE Value no_weight() { return undefined("the rows have no weight"); }
BM_INLINE Value undefined_term() {
  return undefined("a term is undefined or infinite in some row, as after a division by zero");
}
BM_INLINE Value no_positives() { return undefined("there are no positives"); }
BM_INLINE Value no_negatives() { return undefined("there are no negatives"); }

/// A mean that left out what a model fails to predict would reward it for that. So if the labels
/// allowed a value, the one that the predictions leave undefined counts as 0 in every mean.
BM_INLINE Value not_predicted(const char* reason, bool labels_allow_it) {
  return {.reason = reason, .counts_as_zero = labels_allow_it};
}

/// `otherwise` is the result if `whole` is 0.
BM_INLINE Value ratio(double part, double whole, Value otherwise) {
  return whole > 0 ? Value{.number = part / whole} : otherwise;
}

BM_INLINE Value proportion(double part, double whole, Value otherwise) {
  Value value = ratio(part, whole, otherwise);
  value.trials = whole;
  return value;
}

BM_INLINE Value if_finite(double number) {
  return std::isfinite(number) ? Value{number} : undefined("the sums overflow float64");
}

BM_INLINE Value mean(double sum, double weight) {
  return weight > 0 ? if_finite(sum / weight) : no_weight();
}

/// Treats a tiny relative difference as 0, since the order of summation alone can cause one.
BM_INLINE double difference_of(double a, double b) {
  return std::abs(a - b) <= 1e-13 * std::abs(b) ? 0 : a - b;
}

/// A class's or a pair's value, and what it weighs in a weighted average.
struct Part {
  Value value;
  double support;
};

/// The macro or weighted mean of the parts that have a value or count as 0.
template <class PartAt>
BM_INLINE Value mean_of(i64 parts, Average average, const PartAt& part_at) {
  double sum = 0;
  double total = 0;
  i64 defined = 0;
  bool has_zeros = false;
  Value otherwise = no_positives();
  for (i64 index = 0; index < parts; ++index) {
    const Part part = part_at(index);
    if (std::isnan(part.value.number) && !part.value.counts_as_zero) {
      otherwise.reason = part.value.reason;
      continue;
    }
    const double weight = average == Average::Weighted ? part.support : 1;
    sum += part.value.counts_as_zero ? 0 : weight * part.value.number;
    total += weight;
    has_zeros = has_zeros || part.value.counts_as_zero;
    ++defined;
  }
  Value value = ratio(sum, total, otherwise);
  value.parts = parts;
  value.defined_parts = defined;
  value.counts_as_zero = has_zeros && total > 0;
  return value;
}

/// Gives four sums their names.
template <class Tally>
BM_INLINE Tally named(const Sums& sums) {
  return {sums.of[0], sums.of[1], sums.of[2], sums.of[3]};
}

/// The cells of one slice in one resample.
template <class Tally>
struct SliceTallies {
  const Sums* first;
  i64 size;
  i64 stride;

  BM_INLINE Tally operator[](i64 cell) const { return named<Tally>(first[cell * stride]); }

  BM_INLINE Tally sum() const {
    Sums total;
    for (i64 cell = 0; cell < size; ++cell) total = total + first[cell * stride];
    return named<Tally>(total);
  }
};

/// The weighted sums of values that were computed for each row, and the weight of the flagged rows.
struct RowValues {
  double weight;
  double sum;
  double second_sum;
  double flagged;
};

}  // namespace bulkmetrics::kernels
