// The input of any task in one shape. It refers to the caller's structs.
#pragma once

#include <array>
#include <span>

#include "bulkmetrics/analyses.hpp"
#include "core/task.hpp"

namespace bulkmetrics::host {

/// A column that an analysis examines for its distribution or its relation to the label.
struct Variable {
  const Column* column;
  bool categorical;
  /// For a model's output, its role in messages. Null for a feature, which may have missing values.
  const char* output = nullptr;
};

/// A number or two that some metrics need of each row's class scores. Saved accumulators hold
/// these values, so a new part goes at the end.
enum class SummaryPart : u8 {
  TrueClassRank,  // The classes that outscore the true one, and those that have its score.
  LogLoss,
  SquaredError,
  SumsToOne,  // It is 1 if the probabilities do. Logits do not need it.
  TopProbability,
  TopIsRight,
};

/// What an accumulator keeps in place of a model's class scores, beside the predicted class.
struct ScoreSummary {
  std::map<SummaryPart, Columns> parts;
  std::optional<ColumnStats>
      range;  // It is that of the scores, if they were read as probabilities.
  BM_FIELDS(parts, range)
};

struct Problem {
  Task task;
  std::span<const Column>
      labels{};  // A mean has none. With features, there may be no models either.
  std::span<const Model> models;
  Rows rows;
  bool logits = false;
  std::span<const std::string> classes{};
  std::optional<std::string> positive{};
  const Column* group = nullptr;
  std::vector<Variable> features{};
  std::span<const ScoreSummary> summaries{};  // There is none, or one for each model.

  bool has_training_runs() const { return !models.empty() && !models[0].training_run.empty(); }
  /// Whether some column ties rows together, so that they are not resampled one by one.
  bool has_units() const { return rows.cluster || rows.time || group != nullptr; }
  /// These copy what a task's public struct holds. A label column that is absent has no rows.
  Column label() const;
  std::vector<Model> model_list() const { return {models.begin(), models.end()}; }
  Names class_list() const { return {classes.begin(), classes.end()}; }
  std::optional<Column> group_column() const {
    return group != nullptr ? std::optional(*group) : std::nullopt;
  }
  std::vector<const Column*> columns() const;
  /// The length of the first column, or 0 if there is none.
  i64 size() const;
};

/// The single columns of `Rows` with their roles, in the order in which they are stored.
constexpr std::array kRowColumns = {
    std::pair{"weight", &Rows::weight},   std::pair{"count", &Rows::count},
    std::pair{"cluster", &Rows::cluster}, std::pair{"fold", &Rows::fold},
    std::pair{"repeat", &Rows::repeat},   std::pair{"time", &Rows::time}};

/// Calls `use` on each column of a problem or a batch, but for its group and its features.
template <class Table, class Use>
void for_each_column(Table& table, const Use& use) {
  const auto each = [&](auto& columns) {
    for (auto& column : columns) use(column);
  };
  each(table.labels);
  for (std::size_t model = 0; model < table.models.size(); ++model) {
    each(table.models[model].scores.list);
    each(table.models[model].predictions.list);
    if (table.summaries.empty()) continue;
    for (auto& [part, columns] : table.summaries[model].parts) each(columns.list);
  }
  auto& rows = table.rows;
  for (const auto& [role, column] : kRowColumns) {
    if (rows.*column) use(*(rows.*column));
  }
  for (auto& crossed : rows.slices) each(crossed.list);
  each(rows.columns.list);
  for (auto& model : table.models) each(model.columns.list);
}

/// Whether a second column of values says which samples of a group the model has.
inline bool has_samples(const Problem& problem, const Model& model) {
  return !needs_labels(problem.task) && problem.group != nullptr && !problem.rows.count &&
         model.predictions.list.size() == 2;
}

Problem problem_of(const Binary& input);
Problem problem_of(const Input& input);
Problem problem_of(const Dataset& dataset);

inline bool wants_figures(const Options& options) {
  return options.figures || options.curves > 0 || options.bootstrap.bands > 0;
}

/// Notes in the report the options and the names of the columns that it was made from.
void record_settings(const Problem& problem, const Options& options, Report& report);

}  // namespace bulkmetrics::host
