// Evaluates the means of values that each group was given.
#include "kernels/metrics/ranking.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

/// Unless the groups have replaced the rows, a slice's rows do not tell if it is large.
class GroupMeanEvaluator final : public SumEvaluator {
 public:
  explicit GroupMeanEvaluator(const EvaluatorContext& context) : SumEvaluator(context) {
    const Metric& metric = *context.metrics[0];
    add(context.sum(metric.is<kernels::GroupAuc>()
                        ? SumQuery{SumKind::GroupAucs}
                        : SumQuery{.kind = SumKind::GroupMeans, .metric = "=" + metric.name}),
        1);
  }

  Flags can_condense(Range slices, std::span<const Estimand> estimands) override {
    Flags flags = SumEvaluator::can_condense(slices, estimands);
    if (design.data.is_reduced()) return flags;
    for (i64 slice = 0; const Sums& sums : observed(estimands[0].metric).sums.to_host()) {
      const double groups = kernels::named<kernels::GroupAuc::Tally>(sums).with_both_classes;
      flags[slice++] &=
          rule.is_forced() || groups >= static_cast<double>(2 * rule.buckets().size) ? 1 : 0;
    }
    return flags;
  }
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_group_means(const EvaluatorContext& context) {
  return std::make_unique<GroupMeanEvaluator>(context);
}

std::unique_ptr<MetricEvaluator> make_group_values(const EvaluatorContext& context) {
  auto evaluator = std::make_unique<SumEvaluator>(context);
  for (const Metric* metric : context.metrics)
    evaluator->add(context.sum({.kind = SumKind::GroupValues, .metric = metric->name}), 1,
                   {metric});
  return evaluator;
}

}  // namespace bulkmetrics::host
