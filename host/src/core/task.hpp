// What the engine knows about a task. Each task fills in one `TaskInfo`, in its file in
// host/src/tasks, and all other code asks that instead of comparing the task.
#pragma once

#include <deque>
#include <map>

#include "bulkmetrics/inputs.hpp"
#include "bulkmetrics/report.hpp"
#include "core/base.hpp"

namespace bulkmetrics::host {

class Groups;
class LabelEncoder;
struct Metric;
struct ModelData;
struct Plan;
struct PreparedData;
struct Problem;

using Names = std::vector<std::string>;

/// What a row's label is once it is encoded.
enum class Labels : u8 {
  None,
  Number,
  Flag,          // It is 1 for the positive class and 0 for the negative one.
  ClassNumber,   // It is the index of one of the classes.
  FlagPerClass,  // For each class, it is 1 if the row has it.
};

/// What a model gives for each row.
enum class Outputs : u8 {
  Classes,     // Scores of the classes, predicted classes, or both.
  Numbers,     // One number, in its `predictions`.
  ItemScores,  // One score, which ranks the row within its group.
};

/// Says how the rows of each group become one row.
struct GroupReduction {
  const char* plural;  // What a report calls the groups.
  const char* advice;  // It is given if a group's rows differ in their weight or slice.
  /// Gives each group its values of one model's metrics.
  void (*judge)(const Groups& groups, const std::deque<Metric>& metrics, kernels::Grading grading,
                ModelData& model);
  /// Adds notes to the results. It may be null.
  void (*explain)(const PreparedData& data, const Plan& plan, Report& report);
};

/// No field has a default, and a task that leaves one out does not compile.
struct TaskInfo {
  const char* name;
  Labels labels;
  Outputs outputs;
  const char* outputs_advice;  // It is given for a model with the wrong kind of output.
  /// Whether a row's output predicts that row's label. Figures and analyses need this.
  bool predicts_labels;
  /// The arguments that it takes, out of those that some other task does not.
  Names arguments;
  Names (*default_metrics)(const PreparedData& data);
  const char* search_metric;  // A search for weak slices uses it by default.
  std::map<std::string, std::string> metric_aliases;  // These hold in this task alone.
  /// These two convert between the task's public struct and the shape that all tasks share.
  Problem (*to_problem)(const Input& input);
  Input (*to_input)(const Problem& problem);
  /// Sets the classes, the labels and any predicted classes of `encoder.data`.
  void (*encode)(const LabelEncoder& encoder);
  /// Without one, groups keep their rows, and are resampled whole.
  std::optional<GroupReduction> reduction;
};

/// The tasks are numbered in the order of their structs in `Input`.
constexpr std::size_t kTasks = std::variant_size_v<Input>;

const TaskInfo& info_of(Task task);

inline const char* name_of(Task task) { return info_of(task).name; }
inline bool has_positive_class(Task task) { return info_of(task).labels == Labels::Flag; }
inline bool has_class_numbers(Task task) { return info_of(task).labels == Labels::ClassNumber; }
inline bool has_flag_per_class(Task task) { return info_of(task).labels == Labels::FlagPerClass; }
inline bool has_flags(Task task) { return has_positive_class(task) || has_flag_per_class(task); }
inline bool has_classes(Task task) { return has_flags(task) || has_class_numbers(task); }
inline bool has_one_class_per_row(Task task) {
  return has_positive_class(task) || has_class_numbers(task);
}
inline bool has_score_per_class(Task task) {
  return has_classes(task) && !has_positive_class(task);
}
inline bool needs_labels(Task task) { return info_of(task).labels != Labels::None; }
inline bool predicts_numbers(Task task) { return info_of(task).outputs == Outputs::Numbers; }
inline bool ranks_items(Task task) { return info_of(task).outputs == Outputs::ItemScores; }

}  // namespace bulkmetrics::host
