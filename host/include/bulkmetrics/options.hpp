// What to compute, and how to put intervals on it.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace bulkmetrics {

namespace host {
struct FunctionRows;
}  // namespace host

enum class Interval : std::uint8_t {
  Auto,  ///< Chooses by the kind of metric and the size of the sample.
  Percentile,
  Bca,
  Wilson,  ///< For proportions; other metrics get `Auto`.
  DeLong,  ///< For binary `roc_auc`; other metrics get `Auto`.
  // Reports name these methods, but they cannot be asked for.
  StudentT,    ///< For a mean over folds.
  CorrectedT,  ///< For a mean difference over folds.
  Mover,       ///< For the change between two data sets.
  Widened,     ///< The resamples' limits, widened for small, uneven or cross-validated data.
  Debiased,    ///< Normal limits that allow for the bias which noise gives the value.
};

enum class Scheme : std::uint8_t {
  Poisson,      ///< Each row counts Poisson(1) times.
  Multinomial,  ///< Exactly as many draws as rows.
  Stratified,   ///< Exactly as many draws of each class as rows of it.
};

/// Whether rows are condensed into a few thousand sums, which are resampled in their place. Values
/// are exact either way.
enum class Condense : std::uint8_t {
  Auto,    ///< In large slices, wherever that leaves the intervals as they are.
  Always,  ///< Wherever it can be done, at any size.
  Never,
};

enum class Missing : std::uint8_t {
  Error,
  Drop,  ///< Leaves out each row that has a missing value.
  Mask,  ///< The same, but a missing multilabel label leaves out only its own class of that row.
};

/// How the values of several classes become one. `None` is a single class, or no average.
enum class Average : std::uint8_t { None, Macro, Micro, Weighted };

/// Which models are compared.
enum class Compare : std::uint8_t {
  First,  ///< Each with the first.
  Best,   ///< Each with the best by the first metric.
  All,    ///< Each with every earlier one.
};

/// What a grade of relevance gains in DCG.
enum class Gain : std::uint8_t {
  Linear,       ///< The grade.
  Exponential,  ///< 2 to the power of the grade, less 1.
};

/// Which values of a formula are better.
enum class Better : std::uint8_t { Higher, Lower };

struct Bootstrap {
  std::int64_t resamples = 1000;  ///< With 0, only explicit Wilson or DeLong intervals remain.
  std::uint64_t seed = 0;
  double confidence = 0.95;
  Interval interval = Interval::Auto;
  Scheme scheme = Scheme::Poisson;
  bool keep_resamples = false;  ///< Fills `Result::resamples`.
  std::int64_t bands = 0;       ///< Grid size of confidence bands for the ROC and PR curves.
  Condense condense = Condense::Auto;
};

constexpr std::int64_t kEveryThreshold = std::numeric_limits<std::int64_t>::max();

/// Says what is computed only so that gates can be judged. It is reported, but has no part in the
/// report's conclusions, so that asking for a gate changes nothing else.
struct ForGates {
  std::vector<std::string> metrics{};  ///< Some of `Options::metrics`.
  std::vector<std::vector<std::string>>
      slicings{};  ///< The column names of some of `Rows::slices`.
  bool gaps = false;
};

struct Options {
  /// Names, "all", "default", or formulas such as "wer=sum(errors)/sum(words)". Empty is "default".
  std::vector<std::string> metrics{};
  /// The averages to report for a per-class metric. `None` asks for each class's own value.
  std::vector<Average> averages{Average::Macro, Average::Micro, Average::Weighted, Average::None};
  Bootstrap bootstrap{};
  Missing missing = Missing::Error;
  /// The maximum number of points on each curve: 0 for no curves, or `kEveryThreshold` for all.
  std::int64_t curves = 0;
  /// Adds the figures of a report page for the whole data, where they apply and are cheap: thinned
  /// curves, bands from up to 256 resamples, reliability curves and residuals.
  bool figures = false;
  /// Called on the evaluating thread about ten times a second with the share of the work done.
  /// An exception that it throws ends the evaluation and reaches the caller.
  std::function<void(double)> progress{};
  /// The number of rows that each fold's models were trained on, which the test between models
  /// needs. The default is the number of rows in the other folds of the same repeat.
  std::optional<double> train_rows{};
  /// The most working memory to use, in bytes; by default what is free. A larger evaluation runs
  /// out of core, with the same results.
  std::optional<std::int64_t> memory_limit{};
  Compare compare = Compare::First;
  std::optional<std::string> ignore_label{};  ///< Rows with this true class are left out.
  bool lower_is_better = false;               ///< For the metric `mean`.
  Gain gain = Gain::Linear;
  double relevant_from = 1;  ///< The least grade that counts as relevant, apart from in DCG.
  bool gaps = false;         ///< Fills `Report::gaps`.
  /// Smaller slices have no part in gaps, and are not searched for. A search takes 30 by default.
  std::optional<std::int64_t> min_rows{};
  ForGates for_gates{};
  /// By the names of formulas. One without a direction names no winner and no weak slice.
  std::map<std::string, Better> better{};
  /// The name of a slice column. The whole data's results become plain means over its slices.
  std::optional<std::string> macro_over{};
  /// The Python package computes its users' functions through this.
  std::function<std::vector<double>(const host::FunctionRows&)> function{};
};

/// The metrics' names. Those that take a number are shown with a typical one.
std::vector<std::string> metric_names();

}  // namespace bulkmetrics
