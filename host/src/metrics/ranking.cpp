// Evaluates the metrics that sweep a model's sorted scores.
#include "aggregate/ranking.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

class RankingEvaluator final : public TallyEvaluator {
 public:
  RankingEvaluator(SamplingDesign& design, std::span<const Metric* const> metrics, Layout layout,
                   std::shared_ptr<RankedScores> ranked)
      : TallyEvaluator(design), metrics_(metrics), layout_(layout), ranked_(std::move(ranked)) {
    for (const Metric* metric : metrics) {
      if (!metric->info->step) continue;
      tables[metric] = steps_.size();
      steps_.push_back({*metric->info->step, metric->parameter, negative_weight(design)});
    }
  }

  i64 cells_per_slice() const override { return items_like(design, layout_).segments_per_slice(); }

  /// Reuses the ranking, since the order of the rows does not depend on their weights.
  std::unique_ptr<MetricEvaluator> without_weights(SamplingDesign& unweighted) override {
    if (design.counts_are_weights()) return nullptr;
    auto evaluator =
        std::make_unique<RankingEvaluator>(unweighted, metrics_, layout_, std::move(ranked_));
    evaluator->ignores_weights_ = true;
    return evaluator;
  }

 private:
  std::vector<Tallies> tally(Range slices, const Resampling& resampling) override {
    const i64 width = cells_per_slice();
    kernels::RocSweep sweep = ranked_->sweep({.segments = slices.times(width),
                                              .resampling = resampling,
                                              .metrics = steps_,
                                              .ignores_weights = ignores_weights_});
    std::vector<Tallies> tallies;
    tallies.reserve(sweep.tallies.size());
    for (Array<Sums>& sums : sweep.tallies)
      tallies.push_back({std::move(sums), width, resampling.resamples});
    return tallies;
  }

  std::span<const Metric* const> metrics_;
  Layout layout_;
  std::shared_ptr<RankedScores> ranked_;
  std::vector<kernels::StepMetric> steps_;
  bool ignores_weights_ = false;
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_ranking(const EvaluatorContext& context, Layout layout) {
  return std::make_unique<RankingEvaluator>(
      context.design, context.metrics, layout,
      context.aggregator.rank(context.design, context.model, layout, RankingUse::Metrics));
}

}  // namespace bulkmetrics::host
