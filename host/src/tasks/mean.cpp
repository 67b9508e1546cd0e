// Each row has a value and no label. With groups, each group counts once, with its mean value.
#include "evaluate/groups.hpp"
#include "kernels/metrics/formula.hpp"
#include "kernels/metrics/means.hpp"
#include "kernels/metrics/regression.hpp"
#include "tasks/tasks.hpp"

namespace bulkmetrics::host {
namespace {

void average_samples(const Groups& groups, const std::deque<Metric>& metrics,
                     kernels::Grading /*grading*/, ModelData& model) {
  if (!model.predicts) return;
  const Array<i64> own = model.samples ? groups.backend.integers(*model.samples) : Array<i64>();
  kernels::Terms values;
  values.a = model.predictions.view;
  const Array<Sums> sums =
      groups.backend.sum(groups.grouping, {0, groups.size}, values,
                         {.size = model.samples ? own.data() : groups.data.count}, {});
  const auto refuse_fewer_samples = [&](double least, const std::string& metric) {
    const View samples =
        column_of(dense(sums.data(), DataType::Float64, groups.size, kernels::kTerms), 0);
    const kernels::Rejected few = groups.backend.reject({samples, {.low = least}});
    if (few.count == 0) return;
    groups.fail(cat(metric, " needs ", counted(static_cast<i64>(least), "sample"),
                    " of every problem, and ", counted(few.count, "group"),
                    few.count == 1 ? " has" : " have", " fewer"),
                "check `metrics` and `group`", groups.first_rows.fetch(few.first));
  };
  if (model.samples) refuse_fewer_samples(1, cat("model ", quote(model.name)));
  const auto values_by = [&](const kernels::MetricInfo& formula, double parameter) {
    return groups.keep(
        groups.backend.apply_formula({&formula, parameter, false, sums.data()}, {{}}, groups.size));
  };
  for (const Metric& metric : metrics) {
    if (metric.info->pass != Pass::GroupValues) continue;
    refuse_fewer_samples(metric.parameter, metric.name);
    model.group_values[metric.name] = values_by(
        metric.is<kernels::PassAtK>() ? kernels::PassChance::info : kernels::AllPassChance::info,
        metric.parameter);
  }
  model.predictions = values_by(kernels::RowMean::info, 0);
}

}  // namespace

const TaskInfo& mean_task() {
  static const TaskInfo kInfo{
      .name = "mean",
      .labels = Labels::None,
      .outputs = Outputs::Numbers,
      .outputs_advice = "a mean takes `value`",
      .predicts_labels = false,
      .arguments = {"positive", "lower_is_better", "group", "value"},
      .default_metrics = [](const PreparedData&) { return Names{"mean"}; },
      .search_metric = "mean",
      .metric_aliases = {},
      .to_problem =
          [](const Input& input) {
            const auto& [models, group, rows] = std::get<Mean>(input);
            return Problem{.task = Task::Mean,
                           .models = models,
                           .rows = rows,
                           .group = group ? &*group : nullptr};
          },
      .to_input = [](const Problem& of) -> Input {
        return Mean{of.model_list(), of.group_column(), of.rows};
      },
      .encode = keep_numbers,
      .reduction = {{"groups", "to average the rows themselves, pass `cluster` in place of `group`",
                     average_samples, nullptr}},
  };
  return kInfo;
}

}  // namespace bulkmetrics::host
