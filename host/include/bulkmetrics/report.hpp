// What an evaluation returns. Records name their model, slice and quantity by index into the
// report's lists. An undefined number is NaN, and a note says why.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bulkmetrics/options.hpp"

namespace bulkmetrics {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

enum class Task : std::uint8_t { Binary, Multiclass, Multilabel, Regression, Mean, Ranking };

/// Which call made a report.
enum class Analysis : std::uint8_t {
  Evaluation,
  Threshold,
  Drift,
  LearningCurve,
  ValidationCurve,
  BiasVariance,
  Leaks
};

/// The `model` of a record about a feature or the labels.
constexpr std::int32_t kNoModel = -1;

/// Column names with their values; `nullopt` is a missing value. The whole data has an empty key.
using SliceKey = std::vector<std::pair<std::string, std::optional<std::string>>>;

struct Slice {
  SliceKey key;
  std::int64_t rows =
      0;  ///< Each row is taken `count` times. If groups are averaged, it counts those.
  double weight = 0;
  std::optional<std::string> fold{};  ///< "FOLD" or "REPEAT/FOLD". A fold has an empty `key`.
  bool is_for_gate = false;  ///< It was added only for a gate, and no conclusion rests on it.
};

/// A metric, for one class or averaged over them.
struct Quantity {
  std::string metric;
  std::optional<std::string> class_{};
  Average average = Average::None;
  std::optional<std::string> feature{};
  bool is_for_gate = false;  ///< As in `Slice`.
};

struct ModelSummary {
  std::string name;
  std::optional<double> threshold;  ///< Set if predictions were made from scores.
  std::int64_t training_runs = 0;   ///< If this is not 0, its values are means over so many runs.
};

/// Flags for some of what a note can say, so that a program need not read its words.
enum Caveat : std::uint8_t {
  kOutliers = 1,          ///< A few outliers dominate the value.
  kFewGroups = 2,         ///< The interval rests on few groups.
  kUnreliablePValue = 4,  ///< There is too little data to trust a p-value.
  kFlagsNothing = 8,      ///< The best threshold predicts no row to be positive.
  kHeavyWeights = 16,     ///< A few rows carry much of the weight.
  kCountsAsZero = 32,     ///< The predictions leave it undefined, so in a mean it counts as 0.
};

/// A number and its uncertainty.
struct Estimate {
  std::int32_t model = 0;
  std::int32_t slice = 0;
  std::int32_t quantity = 0;
  double value = kUndefined;
  double low = kUndefined;
  double high = kUndefined;
  double std_error = kUndefined;
  std::optional<Interval> interval;  ///< The method used; never `Auto`.
  std::optional<std::int64_t> valid_resamples;
  std::string note;
  std::uint8_t caveats = 0;  ///< A union of `Caveat`s.
  bool condensed = false;    ///< Whether its resamples were of condensed rows.
};

struct Result : Estimate {
  double unweighted = kUndefined;         ///< Set only when there are weights.
  double majority_baseline = kUndefined;  ///< For accuracy, the largest class's share.
  std::vector<double> resamples;          ///< Filled if `keep_resamples` is set.
  /// For a distance, the value that sampling noise alone stays below at the confidence level.
  double noise = kUndefined;
  double reference = kUndefined;  ///< In drift: the value on the reference data.
  bool is_clearly_worse = false;  ///< Whether it is worse than in the rest of its slicing.
};

/// A model's value minus its baseline's on the same rows, or in drift current minus reference.
struct Comparison : Estimate {
  double p_value = kUndefined;  ///< It is two-sided.
  double p_adjusted =
      kUndefined;  ///< By Holm's method, across models and, apart from the whole data, slices.
  std::int32_t baseline = 0;
  double relative = kUndefined;  ///< The difference as a share of the size of the baseline's value.
  double relative_low = kUndefined;
  double relative_high = kUndefined;
};

/// A model's place by one metric on the whole data, where 1 is the best.
struct LeaderboardEntry {
  std::int64_t result = 0;  ///< Index into `Report::results`.
  std::int64_t rank = 0;
  /// The ranks that it could truly hold. The ranges of all models hold together, and need
  /// resamples.
  std::optional<std::int64_t> rank_low{};
  std::optional<std::int64_t> rank_high{};
  double p_value =
      kUndefined;  ///< Of its difference from the first entry, two-sided and unadjusted.
};

/// What a report concludes about its models, by the first metric that has a direction.
struct Verdict {
  std::optional<std::int32_t> best_model{};  ///< It is set if one model beats each of the others.
  std::vector<std::int32_t> rivals{};        ///< These cannot be told from the leading model.
  std::vector<std::int32_t> untested{};      ///< These have no test against it.
  /// Indices into `Report::comparisons`. In these the leader of another metric beats the leading
  /// model or, without a leaderboard, a model clearly differs from its baseline.
  std::vector<std::int64_t> differences{};
};

/// Whether all that a condition names was judged and held.
struct GateOutcome {
  std::string condition;
  std::vector<std::string> failures{};
  std::vector<SliceKey> exempt{};  ///< The slices that are smaller than `min_rows`.

  bool passed() const { return failures.empty(); }
};

/// The runs of neighbouring times that were resampled together.
struct TimeBlocks {
  std::int64_t count = 0;
  double length = kUndefined;  ///< Their mean length, in the unit of the times.
};

/// Summarises a quantity over the folds in which it is defined.
struct FoldSummary {
  std::int32_t model = 0;
  std::int32_t quantity = 0;
  double mean = kUndefined;
  double std = kUndefined;  ///< Divides by count - 1.
  std::int64_t count = 0;
};

struct Estimate632 {
  std::int32_t model = 0;
  std::int32_t quantity = 0;
  double apparent = kUndefined;
  double out_of_bag = kUndefined;
  double no_information = kUndefined;
  double point632 = kUndefined;
  double point632_plus = kUndefined;
};

struct ConfusionMatrix {
  std::int32_t model = 0;
  std::int32_t slice = 0;
  std::vector<double> cells;  ///< Total weight, at [true class * classes + predicted class].
};

/// ROC and PR curve points by falling threshold. The ROC curve's origin is left out.
struct Curve {
  std::int32_t model = 0;
  std::int32_t slice = 0;
  std::optional<std::string> class_;
  std::vector<double> threshold;
  std::vector<double> tp;  ///< The weight of the positives at or above the threshold.
  std::vector<double> fp;
  std::vector<double> fpr;
  std::vector<double> tpr;
  std::vector<double> precision;
  std::vector<double> cost;  ///< Filled only by `best_threshold`.
};

enum class BandKind : std::uint8_t {
  Roc,  ///< True positive rate against false positive rate.
  Pr,   ///< Precision against recall.
};

/// A curve on an even grid from 0 to 1, with pointwise percentile intervals.
struct Band {
  std::int32_t model = 0;
  std::int32_t slice = 0;
  std::optional<std::string> class_;
  BandKind kind = BandKind::Roc;
  std::int64_t resamples = 0;
  std::vector<double> grid;
  std::vector<double> value;
  std::vector<double> low;
  std::vector<double> high;
};

/// A reliability curve, with one point for each probability bin that holds any weight.
struct Reliability {
  std::int32_t model = 0;
  std::int32_t slice = 0;
  std::vector<double> predicted;
  std::vector<double> observed;
  std::vector<double> weight;
  std::vector<double> low;  ///< The limits of each observed share by itself.
  std::vector<double> high;
};

/// What the rows with the highest scores hold, at each of 1% to 100% of the whole data's weight.
struct Gains {
  std::int32_t model = 0;
  std::vector<double> share;
  std::vector<double> rows;  ///< Their weight, as is the next.
  std::vector<double> positives;
  std::vector<double> recall;
  std::vector<double> recall_low;
  std::vector<double> recall_high;
  std::vector<double> lift;
  std::vector<double> lift_low;
  std::vector<double> lift_high;
};

/// Summarises the residuals, which are the targets minus the predictions.
struct Residuals {
  std::int32_t model = 0;
  std::int32_t slice = 0;
  // For each equal-width bin of the predictions that holds any weight.
  std::vector<double> predicted;
  std::vector<double> mean;
  std::vector<double> deviation;
  // A histogram from -4 to 4 times the RMSE. Its end bins also count the residuals beyond them.
  std::vector<double> edges;
  std::vector<double> weight;
};

/// A slice that does worse than the other slices of its columns.
struct WeakSlice {
  std::int64_t result = 0;  ///< Index into `Report::results`.
  double rest = kUndefined;
  double z = kUndefined;        ///< The normal deviate of the p-value. All three need enough data.
  double p_value = kUndefined;  ///< It is one-sided.
  double p_adjusted = kUndefined;  ///< By Bonferroni's method, across all that the verdict lists.
};

/// A slice that a search chose on half of the rows, and that the other half confirmed. All numbers
/// but `rows` come from that other half. In small data all rows may choose and confirm it instead,
/// and its interval then allows for the choice. With a baseline, values are the model's minus its.
struct FoundSlice : Estimate {
  std::optional<std::int32_t> baseline{};
  std::int64_t rows = 0;  ///< Those of both halves.
  double rest = kUndefined;
  double p_value = kUndefined;
  double p_adjusted = kUndefined;  ///< By Bonferroni's method, across all slices that were chosen.
  std::string where;               ///< An SQL condition that selects the rows.
};

/// How far apart the slices of some columns are. The limits allow for all pairs of slices.
struct Gap {
  std::int32_t model = 0;
  std::int32_t quantity = 0;
  std::vector<std::string> by;
  std::optional<std::int32_t> lowest{};  ///< This and the next are slices.
  std::optional<std::int32_t> highest{};
  double value = kUndefined;  ///< The largest value minus the smallest.
  double low = kUndefined;
  double high = kUndefined;
  double ratio = kUndefined;  ///< The smallest value over the largest, if none is negative.
  double ratio_low = kUndefined;
  double ratio_high = kUndefined;
  std::string note{};
  bool is_for_gate = false;  ///< As in `Slice`.
};

struct Warning {
  std::string code;
  std::string message;
};

/// A conclusion in plain words.
struct Finding {
  std::string code;
  std::string message;
  std::int32_t model = kNoModel;
  std::optional<std::int32_t> slice{};
  std::optional<std::string> feature{};
};

/// Which record `Report::get` finds. By default the first model, the whole data, and the macro
/// average where there is one.
struct Selection {
  std::optional<std::string> model{};
  SliceKey slice{};
  std::optional<std::string> class_{};
  std::optional<Average> average{};
  std::optional<std::string> fold{};
  std::optional<std::string> feature{};
  std::optional<std::string> baseline{};  ///< Of a comparison.
};

struct Report {
  Analysis analysis = Analysis::Evaluation;
  Task task = Task::Binary;
  std::string backend;       ///< "cpu" or "cuda".
  std::string backend_note;  ///< Why the CPU was chosen, if the choice was automatic.
  bool weighted = false;
  std::vector<std::string> classes;  ///< For a binary task, the negative and the positive label.
  std::vector<ModelSummary> models;
  /// The whole data comes first. A key repeats if several sets of rows are reported under it.
  std::vector<Slice> slices;
  std::vector<Quantity> quantities;

  std::vector<Result> results;
  std::vector<Comparison> comparisons;
  std::vector<FoldSummary> folds;
  std::vector<Estimate632> estimates_632;
  std::vector<ConfusionMatrix> confusion;
  std::vector<Curve> curves;
  std::vector<Band> bands;
  std::vector<Reliability> reliability;
  std::vector<Gains> gains;
  std::vector<Residuals> residuals;
  std::vector<WeakSlice> weakest_slices;  ///< For each model, the strongest evidence first.
  std::vector<Finding> findings;
  std::vector<Warning> warnings;
  std::vector<LeaderboardEntry>
      leaderboard;                       ///< With several models: for each metric, the best first.
  std::vector<FoundSlice> found_slices;  ///< The one that explains the most loss is first.
  std::vector<Gap> gaps;
  Verdict verdict;
  std::vector<SliceKey>
      vanished_slices;  ///< All of their rows were dropped, so they have no result.
  std::optional<TimeBlocks> time_blocks;
  std::optional<std::int64_t> min_rows;      ///< Smaller slices are exempt from gates.
  std::optional<std::int64_t> search_depth;  ///< It is set if `find_slices` made the report.
  Options options;                           ///< Those of the call, without its `progress`.
  /// For each role, such as "label" or "slice", the column names of each model or slicing.
  std::map<std::string, std::vector<std::vector<std::string>>> columns;

  /// Both take any name of a metric, and throw `std::out_of_range` if there is no such record.
  const Result& get(std::string_view metric, const Selection& selection = {}) const;
  const Comparison& comparison(std::string_view metric, const Selection& selection = {}) const;

  /// Judges a condition such as "roc_auc.low>0.8", by default with the report's own `min_rows`.
  /// Throws `InputError` if the condition cannot be read, or is about nothing in the report.
  GateOutcome check(std::string_view condition, std::optional<std::int64_t> least_rows = {}) const;
  /// The JSON that Python's `Report.load` reads.
  std::string to_json() const;
};

/// Fills `estimates_632` of a report on out-of-bag predictions, which has a repeat for each
/// bootstrap resample. The other two are on models trained on all rows: `apparent` scores those
/// same rows, and `no_information` pairs each prediction with every label, or with random ones.
void add_632_estimates(Report& report, const Report& apparent, const Report& no_information);

}  // namespace bulkmetrics
