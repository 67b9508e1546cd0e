#include "metrics/ranking.hpp"

namespace bulkmetrics::host {

kernels::StepMetric steps_of(const Metric& metric, const SamplingDesign& design) {
  if (!metric.info->step) return {kernels::StepKind::PartialAuc, 1};
  return {*metric.info->step, metric.parameter, negative_weight(design)};
}

std::vector<Tallies> tallies_of(kernels::RocSweep sweep, i64 width, const Resampling& resampling) {
  std::vector<Tallies> tallies;
  tallies.reserve(sweep.tallies.size());
  for (Array<Sums>& sums : sweep.tallies)
    tallies.push_back({std::move(sums), width, resampling.resamples});
  return tallies;
}

RankingEvaluator::RankingEvaluator(SamplingDesign& design, std::span<const Metric* const> metrics,
                                   kernels::Layout layout, std::shared_ptr<RankedScores> ranked)
    : TallyEvaluator(design), layout(layout), ranked(std::move(ranked)), metrics_(metrics) {
  for (const Metric* metric : metrics) {
    if (!metric->info->step) continue;
    tables[metric] = steps_.size();
    steps_.push_back(steps_of(*metric, design));
  }
}

/// Reuses the ranking, since the order of the rows does not depend on their weights.
std::unique_ptr<MetricEvaluator> RankingEvaluator::without_weights(SamplingDesign& unweighted) {
  if (design.counts_are_weights() || design.data.is_masked) return nullptr;
  auto evaluator =
      std::make_unique<RankingEvaluator>(unweighted, metrics_, layout, std::move(ranked));
  evaluator->ignores_weights_ = true;
  return evaluator;
}

std::vector<Tallies> RankingEvaluator::tally(Range slices, const Resampling& resampling) {
  const i64 width = cells_per_slice();
  return tallies_of(ranked->sweep({.segments = slices.times(width),
                                   .resampling = resampling,
                                   .metrics = steps_,
                                   .ignores_weights = ignores_weights_}),
                    width, resampling);
}

}  // namespace bulkmetrics::host
