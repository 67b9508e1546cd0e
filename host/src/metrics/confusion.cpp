// Evaluates the metrics of predicted against true classes.
#include <algorithm>
#include <iterator>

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

/// Empties the cell of one class, so that it has no value and no part in any average.
RowSums without_class(Backend& backend, RowSums outcomes, i64 label) {
  return [&backend, outcomes = std::move(outcomes), label](Range slices,
                                                           const Resampling& resampling) {
    Tallies table = outcomes(slices, resampling);
    View cells = dense(table.sums.data() + label * table.resamples, DataType::Float64,
                       slices.size(), table.resamples * kernels::kTerms);
    cells.row_stride *= table.width;
    const Array<u8> zero = backend.zeros(1);
    backend.copy({zero.data(), DataType::UInt8}, nullptr, cells);
    return table;
  };
}

}  // namespace

std::unique_ptr<MetricEvaluator> make_confusion(const EvaluatorContext& context, ModelData& model) {
  std::unique_ptr<SumEvaluator> evaluator = collapses_outcomes(context.design)
                                                ? std::make_unique<CellEvaluator>(context)
                                                : std::make_unique<SumEvaluator>(context);
  const PreparedData& data = context.design.data;
  const RowSums outcomes = sum_outcomes_by_cell(context.aggregator, context.design, model);
  evaluator->add(outcomes, data.columns());
  if (!data.ignored_class) return evaluator;
  // Predicting the ignored label is a miss for the true class, but makes no class of its own.
  std::vector<const Metric*> by_class;
  std::ranges::copy_if(context.metrics, std::back_inserter(by_class), [](const Metric* metric) {
    return metric->is(kOfOneClass) && !metric->is(kCount);
  });
  evaluator->add(without_class(data.backend(), outcomes, *data.ignored_class), data.columns(),
                 by_class);
  return evaluator;
}

}  // namespace bulkmetrics::host
