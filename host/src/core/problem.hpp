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

/// Calls `use` on each column of the labels, the models and the rows, which may all be const.
template <class Labels, class Models, class RowColumns, class Use>
void for_each_column(Labels& labels, Models& models, RowColumns& rows, const Use& use) {
  const auto each = [&](auto& columns) {
    for (auto& column : columns) use(column);
  };
  each(labels);
  for (auto& model : models) {
    each(model.scores.list);
    each(model.predictions.list);
  }
  for (const auto& [role, column] : kRowColumns) {
    if (rows.*column) use(*(rows.*column));
  }
  for (auto& crossed : rows.slices) each(crossed.list);
}

/// In place of class scores, an accumulator may keep the predicted class followed by the two
/// columns of `ModelData::true_class_rank`. Callers cannot pass such a model.
inline bool has_standings(Task task, const Model& model) {
  return has_class_numbers(task) && model.predictions.list.size() == 3;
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
