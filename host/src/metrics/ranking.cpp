#include "metrics/ranking.hpp"
#include "kernels/metrics/ranking.hpp"

namespace bulkmetrics::host {

kernels::StepMetric steps_of(const Metric& metric, const SamplingDesign& design) {
  if (!metric.info->step) return {kernels::StepKind::PartialAuc, 1};
  kernels::StepMetric steps{*metric.info->step, metric.parameter, negative_weight(design)};
  steps.per_flagged = metric.is<kernels::PrecisionInTop>();
  if (steps.kind == kernels::StepKind::Top && !metric.is_of_share()) {
    const double of_positive = design.class_weights() ? (*design.class_weights())[1] : 1;
    steps.fixed_budget = std::exchange(steps.bound, 0) * design.scale() / of_positive;
  }
  return steps;
}

std::vector<Tallies> tallies_of(kernels::RocSweep sweep, i64 width, const Resampling& resampling) {
  std::vector<Tallies> tallies;
  tallies.reserve(sweep.tallies.size());
  for (Array<Sums>& sums : sweep.tallies)
    tallies.push_back({std::move(sums), width, resampling.resamples});
  return tallies;
}

RankingEvaluator::RankingEvaluator(const EvaluatorContext& context, kernels::Layout layout)
    : TallyEvaluator(context.design),
      layout(layout),
      rule(context.condense_rule()),
      context_(context) {
  for (const Metric* metric : context.metrics) {
    if (!metric->info->step) continue;
    tables[metric] = steps_.size();
    steps_.push_back(steps_of(*metric, design));
  }
}

void RankingEvaluator::rank(SamplingDesign& first, Buckets buckets) {
  // Slices that take buckets need a sort of their own.
  const PreparedData& data = design.data;
  const bool shares =
      data.slicings.size() > 1 &&
      (!is_worth_condensing(design.bootstrap, static_cast<double>(data.total_rows)) ||
       static_cast<double>(data.total_rows) >= kRowsForBlocks * data.slicings[1].size);
  ranked =
      context_.aggregator.rank(first, context_.model, layout,
                               shares ? RankingUse::SharedMetrics : RankingUse::Metrics, buckets);
  const bool serves_rows =
      design.collapses_ranking() ? &first == &design && buckets.size == 0 : ranked->has_keys();
  if (serves_rows) of_rows_ = ranked;
}

/// Reuses the ranking, since the order of the rows does not depend on their weights.
std::unique_ptr<MetricEvaluator> RankingEvaluator::without_weights(SamplingDesign& unweighted) {
  if (design.counts_are_weights() || design.data.is_masked) return nullptr;
  const auto& [aggregator, weighted, sizes, model, metrics, workers, warnings, advance] = context_;
  auto evaluator = std::make_unique<RankingEvaluator>(
      EvaluatorContext{aggregator, unweighted, sizes, model, metrics, workers, warnings}, layout);
  evaluator->ranked = std::move(ranked);
  evaluator->ignores_weights_ = true;
  return evaluator;
}

std::vector<Tallies> RankingEvaluator::tally(Range slices, const Resampling& resampling) {
  if (resampling.is_random() && !of_rows_)
    of_rows_ = context_.aggregator.rank(design, context_.model, layout, RankingUse::Metrics, {});
  const i64 width = cells_per_slice();
  RankedScores& scores = resampling.is_random() ? *of_rows_ : *ranked;
  return tallies_of(scores.sweep({.segments = slices.times(width),
                                  .resampling = resampling,
                                  .metrics = steps_,
                                  .ignores_weights = ignores_weights_}),
                    width, resampling);
}

std::unique_ptr<MetricEvaluator> make_ranking(const EvaluatorContext& context,
                                              kernels::Layout layout) {
  const SamplingDesign& design = context.design;
  const bool takes_blocks = has_positive_class(design.data.task) && design.may_collapse() &&
                            context.condense_rule().prefers_blocks();
  return takes_blocks ? make_ranking_by_blocks(context) : make_ranking_by_buckets(context, layout);
}

}  // namespace bulkmetrics::host
