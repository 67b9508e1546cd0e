// Evaluates regression metrics and means. Those that read the same terms share one table of sums.
#include "kernels/metrics/regression.hpp"

#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

/// Makes one table with two cells for each slice out of two tables with one.
RowSums side_by_side(Backend& backend, std::array<RowSums, 2> parts) {
  return [&backend, parts = std::move(parts)](Range slices, const Resampling& resampling) {
    Tallies both{
        {backend.memory(), slices.size() * 2 * resampling.resamples}, 2, resampling.resamples};
    const i64 numbers = resampling.resamples * kernels::kTerms;
    for (i64 cell = 0; const RowSums& part : parts) {
      const Tallies own = part(slices, resampling);
      View target = dense(both.sums.data() + cell++ * resampling.resamples, DataType::Float64,
                          slices.size(), numbers);
      target.row_stride *= 2;
      backend.copy(dense(own.sums.data(), DataType::Float64, slices.size(), numbers), nullptr,
                   target);
    }
    return both;
  };
}

}  // namespace

std::unique_ptr<MetricEvaluator> make_regression(const EvaluatorContext& context) {
  Backend& backend = context.design.data.backend();
  // The spread is measured from each slice's mean, which comes from the observed error sums. Those
  // are kept, so that metrics such as MAE do not read the rows a second time.
  std::optional<SumTable> observed;
  const bool reads_spread = std::ranges::any_of(context.metrics, [](const Metric* metric) {
    return metric->info->terms == TermKind::Spread || metric->is<kernels::ExplainedVariance>();
  });
  const auto sums_of = [&](TermKind terms) -> RowSums {
    if (!reads_spread || (terms != TermKind::Errors && terms != TermKind::Spread))
      return context.sum({.terms = terms});
    const RowSums errors = context.sum({});
    if (!observed) observed = errors({0, context.design.slicing.size}, {}).to_host();
    if (terms == TermKind::Spread) return context.sum(spread_about_means(*observed));
    return [errors, kept = observed->sums, &backend](Range slices, const Resampling& resampling) {
      if (resampling.kind != DrawKind::Observed) return errors(slices, resampling);
      return upload(backend, {{kept.begin() + slices.begin, kept.begin() + slices.end}});
    };
  };

  auto evaluator = std::make_unique<SumEvaluator>(context);
  std::map<TermKind, std::vector<const Metric*>> readers;
  for (const Metric* metric : context.metrics) {
    if (metric->is<kernels::ExplainedVariance>()) {
      evaluator->add(
          side_by_side(backend, {sums_of(TermKind::Spread), sums_of(*metric->info->terms)}), 2,
          {metric});
    } else {
      readers[*metric->info->terms].push_back(metric);
    }
  }
  for (const auto& [terms, metrics] : readers) evaluator->add(sums_of(terms), 1, metrics);
  return evaluator;
}

}  // namespace bulkmetrics::host
