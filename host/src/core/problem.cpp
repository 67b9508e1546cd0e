#include "core/problem.hpp"

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {

Problem problem_of(const Input& input) {
  return info_of(static_cast<Task>(input.index())).to_problem(input);
}

Problem problem_of(const Dataset& dataset) {
  Problem problem = problem_of(dataset.input);
  if (problem.labels.size() == 1 && problem.labels[0].size == 0) problem.labels = {};
  for (const Column& column : dataset.features) {
    problem.features.push_back({&column, column.categories || column.type == DataType::Bool});
  }
  for (const Column& column : dataset.categorical) problem.features.push_back({&column, true});
  return problem;
}

Column Problem::label() const {
  if (labels.size() <= 1) return labels.empty() ? Column() : labels[0];
  throw InputError(cat("there are ", labels.size(), " label columns where one is needed"));
}

std::vector<const Column*> Problem::columns() const {
  std::vector<const Column*> all;
  for_each_column(*this, [&](const Column& column) { all.push_back(&column); });
  if (group != nullptr) all.push_back(group);
  for (const Variable& feature : features) all.push_back(feature.column);
  return all;
}

i64 Problem::size() const {
  const std::vector<const Column*> all = columns();
  return all.empty() ? 0 : all[0]->size;
}

void record_settings(const Problem& problem, const Options& options, Report& report) {
  report.options = options;
  report.options.progress = nullptr;
  report.options.function = nullptr;
  const auto add = [&](const char* role, std::span<const Column> columns) {
    if (columns.empty()) return;
    Names& names = report.columns[role].emplace_back();
    for (const Column& column : columns) {
      if (!column.name.empty()) names.push_back(column.name);
    }
  };
  add("label", problem.labels);
  for (const Model& model : problem.models) {
    add("score", model.scores.list);
    add(needs_labels(problem.task) ? "prediction" : "value", model.predictions.list);
  }
  for (const auto& [role, column] : kRowColumns) {
    if (problem.rows.*column) add(role, {&*(problem.rows.*column), 1});
  }
  if (problem.group != nullptr) add("group", {problem.group, 1});
  for (const Columns& crossed : problem.rows.slices) add("slice", crossed.list);
  add("formula", problem.rows.columns.list);
  if (!problem.models.empty()) add("formula", problem.models[0].columns.list);
}

}  // namespace bulkmetrics::host
