// The input of any task in one shape. It refers to the caller's structs.
#pragma once

#include <span>

#include "bulkmetrics/inputs.hpp"
#include "bulkmetrics/report.hpp"

namespace bulkmetrics::host {

struct Problem {
  Task task;
  std::span<const Column> labels;
  const std::vector<Model>& models;
  const Rows& rows;
  bool logits = false;
  std::span<const std::string> classes{};
  std::optional<std::string> positive{};
  const Column* group = nullptr;

  template <class Use>
  void for_each_column(const Use& use) const {
    const auto each = [&](std::span<const Column> columns) {
      for (const Column& column : columns) use(column);
    };
    each(labels);
    for (const Model& model : models) {
      each(model.scores.list);
      each(model.predictions.list);
    }
    for (const auto* column : {&rows.weight, &rows.count, &rows.cluster}) {
      if (*column) use(**column);
    }
    for (const Columns& crossed : rows.slices) each(crossed.list);
    if (group != nullptr) use(*group);
  }
};

constexpr const char* name_of(Task task) {
  switch (task) {
    case Task::Binary:
      return "binary";
    case Task::Multiclass:
      return "multiclass";
    case Task::Multilabel:
      return "multilabel";
    default:
      return "regression";
  }
}

}  // namespace bulkmetrics::host
