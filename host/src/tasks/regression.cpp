// Each row has a number, which a model predicts.
#include "tasks/tasks.hpp"

namespace bulkmetrics::host {

const TaskInfo& regression_task() {
  static const TaskInfo kInfo{
      .name = "regression",
      .labels = Labels::Number,
      .outputs = Outputs::Numbers,
      .outputs_advice = "regression takes `prediction`",
      .predicts_labels = true,
      .arguments = {},
      .default_metrics =
          [](const PreparedData&) {
            return Names{"mae", "rmse", "r2"};
          },
      .search_metric = "mae",
      .metric_aliases = {},
      .to_problem =
          [](const Input& input) {
            const auto& [targets, models, rows, group] = std::get<Regression>(input);
            return Problem{.task = Task::Regression,
                           .labels = {&targets, 1},
                           .models = models,
                           .rows = rows,
                           .group = group ? &*group : nullptr};
          },
      .to_input = [](const Problem& of) -> Input {
        return Regression{of.label(), of.model_list(), of.rows, of.group_column()};
      },
      .encode = keep_numbers,
      .reduction = std::nullopt,
  };
  return kInfo;
}

}  // namespace bulkmetrics::host
