// Evaluates the metrics of predicted against true classes.
#include "aggregate/outcomes.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

/// Rows that collapse into the cells of their matrix are condensed already, and without any loss.
class CellEvaluator final : public SumEvaluator {
 public:
  using SumEvaluator::SumEvaluator;

  Flags can_condense(Range slices, std::span<const Estimand> estimands) override {
    return tiled(rule.large(slices), estimands.size());
  }
  ResampledValues resample_condensed(Range slices, const Resampling& resampling) override {
    Resampling of_large = resampling;
    of_large.skipped = all_but(rule.large(slices));
    return resample(slices, of_large);
  }
  i64 condensed_size(i64 /*slice*/) const override { return 0; }
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_confusion(const EvaluatorContext& context, ModelData& model) {
  std::unique_ptr<SumEvaluator> evaluator = collapses_outcomes(context.design)
                                                ? std::make_unique<CellEvaluator>(context)
                                                : std::make_unique<SumEvaluator>(context);
  evaluator->add(sum_outcomes_by_cell(context.aggregator, context.design, model),
                 context.design.data.columns());
  return evaluator;
}

}  // namespace bulkmetrics::host
