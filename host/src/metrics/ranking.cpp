#include "aggregate/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

class RankingFamily final : public TalliedFamily {
 public:
  RankingFamily(Design& design, std::span<const Metric* const> metrics, Layout layout,
                std::unique_ptr<Ranked> ranked)
      : TalliedFamily(design), metrics_(metrics), layout_(layout), ranked_(std::move(ranked)) {
    for (const Metric* metric : metrics) {
      if (!metric->info->step) continue;
      tables[metric] = steps_.size();
      steps_.push_back({*metric->info->step, metric->parameter, negative_weight(design)});
    }
  }

  i64 cells_per_slice() const override { return items_like(design, layout_).segments_per_slice(); }

  /// The order of the rows does not depend on their weights.
  std::unique_ptr<Family> without_weights(Design& unweighted) override {
    if (design.counts_are_weights()) return nullptr;
    auto family =
        std::make_unique<RankingFamily>(unweighted, metrics_, layout_, std::move(ranked_));
    family->ignores_weights_ = true;
    return family;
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
      tallies.push_back({std::move(sums), width, resampling.lanes});
    return tallies;
  }

  std::span<const Metric* const> metrics_;
  Layout layout_;
  std::unique_ptr<Ranked> ranked_;
  std::vector<kernels::StepMetric> steps_;
  bool ignores_weights_ = false;
};

}  // namespace

kernels::Items items_like(const Design& design, Layout layout) {
  return {.scores = {.rows = design.data.rows, .columns = design.data.columns()},
          .layout = layout,
          .slices = design.slicing.size};
}

bool collapses(const Design& design) {
  return design.is_resampled() && design.may_collapse() && design.class_weights() &&
         design.data.task == Task::Binary;
}

i64 most_draws(i64 units, bool clustered) {
  // Integer sums have room for twice the rows, but one huge cluster can be drawn 8 times.
  return clustered ? units * kernels::kLargestSingle / 2 : units;
}

kernels::RankRequest rank_request(Design& design, ModelData& model, Layout layout) {
  const Data& data = design.data;
  const Scores& scores = data.comparable_scores(model);
  const bool uniform = design.class_weights().has_value();
  const bool collapse = collapses(design);
  return {.items = {scores.view, layout, data.positive(), data.label(),
                    design.slicing.of_row.data(), design.slicing.size},
          .survey = scores.survey,
          .units = collapse ? Units{.size = data.count} : design.unweighted_units(),
          .weights = uniform ? kernels::ScaledWeights{} : design.weights(),
          .total_units = most_draws(data.total_rows, data.clusters.has_value()),
          .collapse = collapse,
          .keyed = design.is_resampled() && !collapse};
}

double negative_weight(const Design& design) {
  const auto& weights = design.class_weights();
  return weights ? (*weights)[0] / (*weights)[1] : 1;
}

std::unique_ptr<Family> make_ranking(const Context& context, Layout layout) {
  return std::make_unique<RankingFamily>(
      context.design, context.metrics, layout,
      rank_rows(context.design, context.model, layout, RankFor::Metrics));
}

}  // namespace bulkmetrics::host
