// Evaluates the means of values that each group was given.
#include "kernels/metrics/ranking.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

/// Here the groups have not replaced the rows, so a slice's rows do not tell if it is large.
class GroupAucEvaluator final : public SumEvaluator {
 public:
  explicit GroupAucEvaluator(const EvaluatorContext& context) : SumEvaluator(context) {
    add(context.sum({SumKind::GroupAucs}), 1);
  }

  Flags can_condense(Range slices, std::span<const Estimand> estimands) override {
    Flags flags = SumEvaluator::can_condense(slices, estimands);
    for (i64 slice = 0; const Sums& sums : observed(estimands[0].metric).sums.to_host()) {
      const double groups = kernels::named<kernels::GroupAuc::Tally>(sums).with_both_classes;
      flags[slice++] &=
          rule.is_forced() || groups >= static_cast<double>(2 * rule.buckets().size) ? 1 : 0;
    }
    return flags;
  }
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_group_auc(const EvaluatorContext& context) {
  return std::make_unique<GroupAucEvaluator>(context);
}

std::unique_ptr<MetricEvaluator> make_group_values(const EvaluatorContext& context) {
  auto evaluator = std::make_unique<SumEvaluator>(context);
  for (const Metric* metric : context.metrics)
    evaluator->add(context.sum({.kind = SumKind::GroupValues, .metric = metric->name}), 1,
                   {metric});
  return evaluator;
}

}  // namespace bulkmetrics::host
