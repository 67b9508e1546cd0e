// A problem once it is checked and encoded. All pointers and views are in the back end's memory.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bulkmetrics/report.hpp"
#include "core/problem.hpp"
#include "core/workspace.hpp"
#include "prepare/clusters.hpp"

namespace bulkmetrics::host {

/// Scores this far outside [0, 1] still count as probabilities, and are clipped.
constexpr double kProbabilitySlack = 1e-3;

struct Scores {
  View view;
  ColumnStats stats;
};

struct ModelData {
  std::string name;
  std::optional<Scores> scores;
  /// Flags for binary and multilabel tasks, class numbers, or values. Empty unless they were
  /// given, until `PreparedData::predictions` makes them.
  CodeView predictions;
  std::optional<double> threshold;          // Set if predictions come from it.
  std::optional<Scores> log_probabilities;  // Made on demand from multiclass logits.
  /// The parts that an accumulator kept in place of the scores, or that were computed from them.
  std::map<SummaryPart, View> summary;
  std::optional<View> samples;  ///< In a mean over groups, 0 where the model lacks a sample.
  bool predicts = false;        // Whether predictions were given.
  ColumnStats predicted{};      // The predictions' range, in regression.
  std::shared_ptr<kernels::TaggedKeys> sorted{};  // A sort of the scores that slicings share.
  /// Once groups have become the rows, this holds their values under each metric's name.
  std::map<std::string, View> group_values{};
  std::vector<i64> lacking_queries{};     // The number of queries with each union of `QueryLack`s.
  std::map<std::string, View> columns{};  // Those that formulas read, by name.
  i32 index = 0;  // Its place among the problem's models, of which each training run is one.
  std::vector<ModelData> later_runs{};  // If it has training runs, this struct is the first.

  /// Once its rows are summarised, a model has only the range of its scores.
  bool has_score_columns() const { return scores && scores->view.data != nullptr; }
  /// Its training runs, or else just itself.
  std::vector<ModelData*> runs();
  std::vector<const ModelData*> runs() const;
};

/// The rows' times, and the periods into which they are cut.
struct Timeline {
  View of_row;
  std::vector<double> ends{};  // The last time of each period.
  bool is_final = false;  // The periods are no longer the shortest, but the blocks to resample.
  double span = 0;        // The length of all periods together.
};

/// One way to divide the rows.
struct Slicing {
  Array<i32> of_row;  // Absent for the whole data.
  std::vector<SliceKey> keys;
  i64 size = 1;
  bool is_folds = false;
  i32 number = 0;  // Its index among the evaluation's slicings.
  Array<u8> packed{};

  bool is_whole() const { return of_row.data() == nullptr && number == 0; }
  /// Keeps `of_row` in the fewest bytes that hold it, until it is unpacked.
  void pack(Backend& backend);
  void unpack(Backend& backend);
};

struct Feature {
  std::string name;
  Scores numbers;  // NaN is missing.
  std::optional<Slicing> categories;
};

struct Weights {
  View given;
  /// A power of two that brings the largest weight near 1, so that no product of sums overflows.
  double scale = 1;
  double largest = 1;  // It is scaled.
  /// The scaled weights of negatives and positives, if the label alone decides the weight.
  std::optional<std::array<double, 2>> of_class;
};

struct PreparedData {
  Workspace& workspace;
  Task task;
  i64 rows = 0;
  bool logits = false;
  bool is_masked = false;     // Multilabel labels may be missing, and then weigh nothing.
  const u8* known = nullptr;  // If so, this is 1 for each label that is there, at [row][class].
  std::vector<std::string> classes{};
  std::optional<i64>
      ignored_class{};  // It is set if the ignored label is still predicted or scored.
  /// Flags for binary and multilabel tasks, class numbers, or targets. Classes that came as bytes
  /// are kept as bytes with a lookup table, until `labels` is called and decodes them.
  mutable CodeView stored_labels{};
  std::vector<ModelData> models{};
  std::optional<Weights> weights{};
  const i64* count = nullptr;
  bool has_counts = false;
  double max_count = 1;
  i64 total_rows = 0;   // Each row is taken `count` times.
  i64 rows_before = 0;  // The `total_rows` of all earlier blocks.
  std::optional<Clusters> clusters{};
  std::optional<Clusters> groups{};
  std::optional<Timeline> time{};
  std::optional<Clusters> periods{};  // Those of `time`.
  Array<i64> keys{};  // Once groups have become the rows, their draws depend on these.
  std::vector<Slicing> slicings{};  // The whole data comes first, and folds last.
  std::vector<i32> repeat_of_fold{};
  std::vector<Feature> features{};
  bool has_folds = false;  // The predictions are out of fold, even if each fold is one row.
  bool has_heavy_weights = false;
  std::map<std::string, std::optional<ColumnStats>>
      ranges{};  // Of the columns that formulas read, over all models.
  /// The share of positives, if they are so rare that the default metrics judge the probabilities
  /// too.
  std::optional<double> rare_share{};
  const char* unit = "row";      // What messages call a row.
  bool joint_resamples = false;  // Set if results of several passes are combined per resample.
  std::vector<Warning> warnings{};
  std::set<SliceKey> vanished_slices{};  // Those that lost all of their rows in some block of rows.

  Backend& backend() const { return workspace.backend(); }

  bool has_training_runs() const { return !models.empty() && !models[0].later_runs.empty(); }
  /// Whether the groups have replaced the rows.
  bool is_reduced() const { return std::string_view(unit) == "group"; }
  /// Makes the `periods` that end at these times. The last one also takes all later times.
  void cut_time(std::vector<double> ends);

  /// The number of score columns.
  i64 columns() const { return has_score_per_class(task) ? std::ssize(classes) : 1; }

  const View& labels() const { return decoded(stored_labels); }

  const u8* positive() const {
    return has_flags(task) ? static_cast<const u8*>(labels().data) : nullptr;
  }

  const i32* label() const {
    return has_class_numbers(task) ? static_cast<const i32*>(labels().data) : nullptr;
  }

  bool has_probabilities(const ModelData& model) const;
  bool has_predictions(const ModelData& model) const;
  CodeView& stored_predictions(ModelData& model) const;
  const View& predictions(ModelData& model) const { return decoded(stored_predictions(model)); }
  /// Replaces bytes and their table by class numbers.
  const View& decoded(CodeView& codes) const;
  /// Returns the scores to rank and to read as probabilities. Multiclass logits become log
  /// probabilities, since raw logits cannot be compared between rows.
  const Scores& comparable_scores(ModelData& model) const;
};

/// Rounds to the precision of `type`, so that a float32 score of 0.7 reaches a threshold of 0.7.
double round_to(DataType type, double number);

}  // namespace bulkmetrics::host
