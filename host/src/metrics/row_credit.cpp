// Metrics that are the mean of a credit for each row: top-k accuracy, and multilabel accuracy,
// for which a row needs all of its classes right.
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

std::unique_ptr<MetricEvaluator> make_row_credit(const EvaluatorContext& context) {
  auto evaluator = std::make_unique<SumEvaluator>(context);
  for (const Metric* metric : context.metrics) {
    const SumKind kind = metric->info->pass == Pass::TopK ? SumKind::TopK : SumKind::AllRight;
    evaluator->add(context.sum({kind, static_cast<i32>(metric->parameter)}), 1, {metric});
  }
  return evaluator;
}

}  // namespace bulkmetrics::host
