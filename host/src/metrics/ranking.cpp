#include "aggregate/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

class RankingEvaluator final : public TallyEvaluator {
 public:
  RankingEvaluator(SamplingDesign& design, std::span<const Metric* const> metrics, Layout layout,
                   std::unique_ptr<RankedScores> ranked)
      : TallyEvaluator(design), metrics_(metrics), layout_(layout), ranked_(std::move(ranked)) {
    for (const Metric* metric : metrics) {
      if (!metric->info->step) continue;
      tables[metric] = steps_.size();
      steps_.push_back({*metric->info->step, metric->parameter, negative_weight(design)});
    }
  }

  i64 cells_per_slice() const override { return items_like(design, layout_).segments_per_slice(); }

  /// The order of the rows does not depend on their weights.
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
  std::unique_ptr<RankedScores> ranked_;
  std::vector<kernels::StepMetric> steps_;
  bool ignores_weights_ = false;
};

}  // namespace

kernels::Items items_like(const SamplingDesign& design, Layout layout) {
  return {.scores = {.rows = design.data.rows, .columns = design.data.columns()},
          .layout = layout,
          .slices = design.slicing.size};
}

bool collapses(const SamplingDesign& design) {
  return design.is_resampled() && design.may_collapse() && design.class_weights() &&
         design.data.task == Task::Binary;
}

i64 max_draws(i64 units, bool clustered) {
  // Integer sums have room for twice the rows, but one huge cluster can be drawn 8 times.
  return clustered ? units * kernels::kLargestSingle / 2 : units;
}

kernels::RankRequest rank_request(SamplingDesign& design, ModelData& model, Layout layout) {
  const PreparedData& data = design.data;
  const Scores& scores = data.comparable_scores(model);
  const bool uniform = design.class_weights().has_value();
  const bool collapse = collapses(design);
  return {.items = {scores.view, layout, data.positive(), data.label(),
                    design.slicing.of_row.data(), design.slicing.size},
          .stats = scores.stats,
          .units = collapse ? Units{.size = data.count} : design.unweighted_units(),
          .weights = uniform ? kernels::ScaledWeights{} : design.weights(),
          .total_units = max_draws(data.total_rows, data.clusters.has_value()),
          .collapse = collapse,
          .keyed = design.is_resampled() && !collapse};
}

double negative_weight(const SamplingDesign& design) {
  const auto& weights = design.class_weights();
  return weights ? (*weights)[0] / (*weights)[1] : 1;
}

std::unique_ptr<MetricEvaluator> make_ranking(const EvaluatorContext& context, Layout layout) {
  return std::make_unique<RankingEvaluator>(
      context.design, context.metrics, layout,
      rank_rows(context.design, context.model, layout, RankingUse::Metrics));
}

}  // namespace bulkmetrics::host
