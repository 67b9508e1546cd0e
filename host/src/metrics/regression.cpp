#include <algorithm>

#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

/// Sums with one cell a slice, whose observed values are taken once for all slices.
class ObservedOnce final : public RowSums {
 public:
  ObservedOnce(SamplingDesign& design, std::unique_ptr<RowSums> sums)
      : backend_(design.data.backend()),
        sums_(std::move(sums)),
        observed_(sums_->tally({0, design.slicing.size}, {}).to_host()) {}

  const SumTable& observed() const { return observed_; }

  Tallies tally(Range slices, const Resampling& resampling) override {
    if (resampling.kind != DrawKind::Observed) return sums_->tally(slices, resampling);
    const auto first = observed_.sums.begin();
    return upload(backend_, {{first + slices.begin, first + slices.end}});
  }

 private:
  Backend& backend_;
  std::unique_ptr<RowSums> sums_;
  SumTable observed_;
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_regression(const EvaluatorContext& context) {
  SamplingDesign& design = context.design;
  auto errors =
      std::make_unique<ObservedOnce>(design, sum_rows(design, context.model, {SumKind::Errors}));
  const SumQuery spread = spread_about_means(errors->observed());
  auto evaluator = std::make_unique<SumEvaluator>(design);
  const auto needs_errors = [](const Metric* metric) { return metric->info->pass == Pass::Errors; };
  if (std::any_of(context.metrics.begin(), context.metrics.end(), needs_errors))
    evaluator->add(std::move(errors), 1);
  for (const Metric* metric : context.metrics) {
    if (!needs_errors(metric)) evaluator->add(sum_rows(design, context.model, spread), 1, metric);
  }
  return evaluator;
}

}  // namespace bulkmetrics::host
