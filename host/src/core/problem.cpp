#include "core/problem.hpp"

namespace bulkmetrics::host {
namespace {

Problem problem_of(const Multiclass& input) {
  return {Task::Multiclass, {&input.labels, 1}, input.models,
          input.rows,       input.logits,       input.classes};
}

Problem problem_of(const Multilabel& input) {
  return {Task::Multilabel, input.labels.list, input.models,
          input.rows,       input.logits,      input.classes};
}

Problem problem_of(const Regression& input) {
  return {Task::Regression, {&input.targets, 1}, input.models, input.rows};
}

Problem problem_of(const Mean& input) {
  return {.task = Task::Mean,
          .models = input.models,
          .rows = input.rows,
          .group = input.group ? &*input.group : nullptr};
}

Problem problem_of(const Retrieval& input) {
  return {.task = Task::Ranking,
          .labels = {&input.grades, 1},
          .models = input.models,
          .rows = input.rows,
          .group = &input.queries};
}

}  // namespace

Problem problem_of(const Binary& input) {
  return {Task::Binary,   {&input.labels, 1},
          input.models,   input.rows,
          input.logits,   {},
          input.positive, input.group ? &*input.group : nullptr};
}

Problem problem_of(const Input& input) {
  return std::visit([](const auto& task) { return problem_of(task); }, input);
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

std::vector<const Column*> Problem::columns() const {
  std::vector<const Column*> all;
  for_each_column(labels, models, rows, [&](const Column& column) { all.push_back(&column); });
  if (group != nullptr) all.push_back(group);
  for (const Variable& feature : features) all.push_back(feature.column);
  return all;
}

i64 Problem::size() const {
  const std::vector<const Column*> all = columns();
  return all.empty() ? 0 : all[0]->size;
}

}  // namespace bulkmetrics::host
