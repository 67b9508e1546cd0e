// Evaluates the means of values that each group was given, once the groups have become the rows.
#include "aggregate/in_memory.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

std::unique_ptr<MetricEvaluator> make_group_values(const EvaluatorContext& context) {
  auto evaluator = std::make_unique<SumEvaluator>(context);
  for (const Metric* metric : context.metrics)
    evaluator->add(sum_values(context.design, context.model.group_values.at(metric->name)), 1,
                   {metric});
  return evaluator;
}

}  // namespace bulkmetrics::host
