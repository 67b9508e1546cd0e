// Condenses one binary model's ranking into blocks, whose rows lose their identity.
#include <cmath>

#include "metrics/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

class BlockEvaluator final : public RankingEvaluator {
 public:
  explicit BlockEvaluator(const EvaluatorContext& context)
      : RankingEvaluator(context, Layout::PerColumn), sizes_(context.sample_sizes) {
    for (const Metric* metric : context.metrics) {
      const Resolution resolution = resolution_of(*metric);
      finest_ = std::max(finest_, resolution);
      if (metric->info->step) steps_[resolution].push_back(metric);
    }
    SamplingDesign plain = design.without_resamples();
    rank(rule.needs_only_blocks(finest_) ? plain : design);
  }

  ObservedValues observe(Range slices) override {
    blocks_.clear();
    return RankingEvaluator::observe(slices);
  }

  Flags can_condense(Range slices, std::span<const Estimand> estimands) override {
    return blocks_of(slices, resolution_of(*estimands[0].metric)).condensed;
  }

  /// Ties within the blocks shift a metric a little. Only its changes are taken from them.
  ResampledValues resample_condensed(Range slices, const Resampling& resampling) override {
    const auto resampled = std::make_shared<std::map<Resolution, std::vector<Tallies>>>();
    return [this, slices, resampling, resampled](std::span<const Estimand> estimands) {
      const Metric* metric = estimands[0].metric;
      const Resolution resolution = resolution_of(*metric);
      const Blocks& blocks = blocks_of(slices, resolution);
      if (!resampled->contains(resolution))
        (*resampled)[resolution] = sweep(blocks.blocks, resolution, resampling);
      const std::vector<const Metric*>& steps = steps_[resolution];
      const auto table = metric->info->step ? std::ranges::find(steps, metric) - steps.begin() : 0;
      Array<double> values = values_of(estimands, (*resampled)[resolution][table]);
      design.data.backend().recentre(values, values_of(estimands, observed(metric)),
                                     values_of(estimands, blocks.observed[table]));
      return values;
    };
  }

  i64 condensed_size(i64 slice) const override {
    constexpr double kFineBlocksPerRootOfRows = 64;
    if (finest_ == Resolution::Coarse) return 0;
    return static_cast<i64>(kFineBlocksPerRootOfRows * std::sqrt(sizes_.total(slice).rows));
  }

 private:
  struct Blocks : SliceBlocks {
    std::vector<Tallies> observed{};
  };

  Resolution resolution_of(const Metric& metric) const {
    return steps_of(metric, design).is_sum() ? Resolution::Coarse : Resolution::Fine;
  }

  const Blocks& blocks_of(Range slices, Resolution resolution) {
    if (blocks_.contains(resolution)) return blocks_[resolution];
    Blocks& made = blocks_[resolution] = {rank_blocks(design, rule, *ranked, slices, resolution)};
    if (any(made.condensed)) made.observed = sweep(made.blocks, resolution, {});
    return made;
  }

  std::vector<Tallies> sweep(const kernels::RankBlocks& blocks, Resolution resolution,
                             const Resampling& resampling) {
    kernels::SweepRequest request{blocks.ranking.sorted.offsets.all(), resampling};
    for (const Metric* metric : steps_[resolution])
      request.metrics.push_back(steps_of(*metric, design));
    return tallies_of(design.data.backend().sweep(blocks.ranking, request), 1, resampling);
  }

  const SampleSizes& sizes_;
  Resolution finest_ = Resolution::Coarse;
  std::map<Resolution, std::vector<const Metric*>> steps_;  // The metrics that have steps.
  std::map<Resolution, Blocks> blocks_;                     // Of the slices last observed.
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_ranking_by_blocks(const EvaluatorContext& context) {
  return std::make_unique<BlockEvaluator>(context);
}

}  // namespace bulkmetrics::host
