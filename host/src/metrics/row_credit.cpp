// Metrics that are the mean of a credit for each row: top-k accuracy, and multilabel accuracy,
// for which a row needs all of its classes right.
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

std::unique_ptr<Family> make_row_credit(const Context& context) {
  auto family = std::make_unique<SumFamily>(context.design);
  for (const Metric* metric : context.metrics) {
    const SumKind kind = metric->info->pass == Pass::TopK ? SumKind::TopK : SumKind::AllRight;
    family->add(
        sum_rows(context.design, context.model, {kind, static_cast<i32>(metric->parameter)}), 1,
        metric);
  }
  return family;
}

}  // namespace bulkmetrics::host
