// Evaluates regression metrics. Those that read the same terms share one table of sums.
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

std::unique_ptr<MetricEvaluator> make_regression(const EvaluatorContext& context) {
  std::map<TermKind, std::vector<const Metric*>> readers;
  for (const Metric* metric : context.metrics) readers[*metric->info->terms].push_back(metric);

  // The spread is measured from each slice's mean, which comes from the observed error sums. Those
  // are kept, so that metrics such as MAE do not read the rows a second time.
  const RowSums errors = context.sum({});
  const SumTable observed = errors({0, context.design.slicing.size}, {}).to_host();
  const RowSums kept_errors = [=, &backend = context.design.data.backend()](
                                  Range slices, const Resampling& resampling) {
    if (resampling.kind != DrawKind::Observed) return errors(slices, resampling);
    const auto first = observed.sums.begin();
    return upload(backend, {{first + slices.begin, first + slices.end}});
  };

  auto evaluator = std::make_unique<SumEvaluator>(context);
  for (const auto& [terms, metrics] : readers) {
    const SumQuery query =
        terms == TermKind::Spread ? spread_about_means(observed) : SumQuery{.terms = terms};
    evaluator->add(terms == TermKind::Errors ? kept_errors : context.sum(query), 1, metrics);
  }
  return evaluator;
}

}  // namespace bulkmetrics::host
