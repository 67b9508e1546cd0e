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
