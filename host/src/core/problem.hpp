// The input of any task in one shape. It refers to the caller's structs.
#pragma once

#include <array>
#include <span>

#include "bulkmetrics/analyses.hpp"
#include "bulkmetrics/report.hpp"
#include "core/base.hpp"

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
  std::span<const Column> labels;  // A mean has none. With features, there may be no models either.
  std::span<const Model> models;
  Rows rows;
  bool logits = false;
  std::span<const std::string> classes{};
  std::optional<std::string> positive{};
  const Column* group = nullptr;
  std::vector<Variable> features{};

  bool has_training_runs() const { return !models.empty() && !models[0].training_run.empty(); }
  std::vector<const Column*> columns() const;
  /// The length of the first column, or 0 if there is none.
  i64 size() const;
};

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
  for (auto* column :
       {&rows.weight, &rows.count, &rows.cluster, &rows.fold, &rows.repeat, &rows.time}) {
    if (*column) use(**column);
  }
  for (auto& crossed : rows.slices) each(crossed.list);
}

/// In place of class scores, an accumulator may keep the predicted class followed by the two
/// columns of `ModelData::standings`. Callers cannot pass such a model.
inline bool has_standings(Task task, const Model& model) {
  return task == Task::Multiclass && model.predictions.list.size() == 3;
}

inline bool has_samples(const Problem& problem, const Model& model) {
  return problem.task == Task::Mean && problem.group != nullptr && !problem.rows.count &&
         model.predictions.list.size() == 2;
}

Problem problem_of(const Binary& input);
Problem problem_of(const Input& input);
Problem problem_of(const Dataset& dataset);

constexpr bool has_classes(Task task) {
  return task == Task::Binary || task == Task::Multiclass || task == Task::Multilabel;
}

/// Whether a model's output is a number in its `predictions`.
constexpr bool predicts_numbers(Task task) {
  return task == Task::Regression || task == Task::Mean;
}

/// A single class has no average, and so no name for one.
constexpr const char* name_of(Average average) {
  constexpr std::array kNames = {"", "macro", "micro", "weighted"};
  return kNames.at(static_cast<std::size_t>(average));
}

constexpr const char* name_of(Task task) {
  switch (task) {
    case Task::Binary:
      return "binary";
    case Task::Multiclass:
      return "multiclass";
    case Task::Multilabel:
      return "multilabel";
    case Task::Regression:
      return "regression";
    case Task::Mean:
      return "mean";
    case Task::Ranking:
      return "ranking";
  }
  __builtin_unreachable();
}

}  // namespace bulkmetrics::host
