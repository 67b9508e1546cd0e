#include "aggregate/outcomes.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

std::unique_ptr<MetricEvaluator> make_confusion(const EvaluatorContext& context) {
  auto evaluator = std::make_unique<SumEvaluator>(context.design);
  evaluator->add(sum_outcomes_by_cell(context.aggregator, context.design, context.model),
                 context.design.data.columns());
  return evaluator;
}

}  // namespace bulkmetrics::host
