#include "families/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;
using kernels::RocSweep;
using kernels::StepKind;
using kernels::StepMetric;

/// Sums of weights can round past it. NaN stays.
double at_most_one(double value) { return value > 1 ? 1 : value; }

StepKind step_kind(MetricKind kind) {
  switch (kind) {
    case MetricKind::PartialAuc:
      return StepKind::PartialAuc;
    case MetricKind::Ks:
      return StepKind::Ks;
    case MetricKind::TprAtFpr:
      return StepKind::TprAtFpr;
    case MetricKind::PrecisionAtRecall:
      return StepKind::PrecisionAtRecall;
    default:
      return StepKind::AveragePrecision;
  }
}

/// Hand and Till's mean, over pairs of classes, of each one's AUC against the other.
template <class CellOf>
Value pair_mean(const RocSweep& sweep, i64 classes, Average average, const CellOf& cell_of) {
  i64 first = 0;
  i64 second = 0;
  return mean_of(classes * (classes - 1) / 2, average, [&](i64 /*pair*/) {
    if (++second == classes) second = ++first + 1;
    const i64 cell = cell_of(first * classes + second);
    const double both =
        auc_of(sweep, cell).number + auc_of(sweep, cell_of(second * classes + first)).number;
    return Part{{both / 2, "fewer than two classes occur"},
                sweep.total(cell).positives + sweep.total(cell).negatives};
  });
}

class RankingFamily final : public Family {
 public:
  RankingFamily(const Context& context, Layout layout)
      : items_(items_like(context.design, layout)),
        ranked_(rank_rows(context.design, context.model, layout, RankFor::Metrics)) {
    for (const Metric* metric : context.metrics) {
      if (metric->kind == MetricKind::RocAuc || metric->kind == MetricKind::RocAucOvo) continue;
      stepped_.push_back(metric);
      steps_.push_back(
          {step_kind(metric->kind), metric->parameter, negative_weight(context.design)});
    }
  }

  i64 cells_per_slice() const override { return items_.segments_per_slice(); }

  Formula tally(Range slices, const Resampling& resampling) override {
    const i64 width = cells_per_slice();
    return [this, width, lanes = resampling.lanes,
            sweep = ranked_->sweep({slices.times(width), resampling, steps_})](
               const Target& target, i64 slice, i64 lane) {
      const auto cell_of = [&](i64 column) { return (slice * width + column) * lanes + lane; };
      if (items_.layout == Layout::Pairs)
        return pair_mean(sweep, items_.scores.columns, target.average, cell_of);
      const auto part_at = [&](i64 column) {
        return Part{value_of(target, sweep, cell_of(column)),
                    sweep.total(cell_of(column)).positives};
      };
      if (items_.layout == Layout::Pooled || target.is_of_one_column())
        return part_at(target.column()).value;
      return mean_of(width, target.average, part_at);
    };
  }

 private:
  Value value_of(const Target& target, const RocSweep& sweep, i64 cell) const {
    if (target.metric->kind == MetricKind::RocAuc) return auc_of(sweep, cell);
    const i64 step = place_of(stepped_, target);
    const auto total = sweep.total(cell);
    return {at_most_one(kernels::finish_steps(sweep.folded(step, cell), total, steps_[step])),
            total.positives > 0 ? kNoNegatives : kNoPositives};
  }

  kernels::Items items_;
  std::unique_ptr<Ranked> ranked_;
  std::vector<const Metric*> stepped_;
  std::vector<StepMetric> steps_;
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
          .units = collapse ? Units{.size = data.count} : design.units(!uniform),
          .total_units = most_draws(data.total_rows, data.clusters.has_value()),
          .collapse = collapse,
          .keyed = design.is_resampled() && !collapse};
}

double negative_weight(const Design& design) {
  const auto& weights = design.class_weights();
  return weights ? (*weights)[0] / (*weights)[1] : 1;
}

Value auc_of(const RocSweep& sweep, i64 cell) {
  const auto [positives, negatives] = sweep.total(cell);
  Value auc = ratio(sweep.twice_area(cell), 2 * positives * negatives,
                    positives > 0 ? kNoNegatives : kNoPositives);
  auc.number = at_most_one(auc.number);
  return auc;
}

std::unique_ptr<Family> make_ranking(const Context& context, Layout layout) {
  return std::make_unique<RankingFamily>(context, layout);
}

}  // namespace bulkmetrics::host
