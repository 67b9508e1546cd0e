// Condenses a ranking into each bucket's influence on an area. A unit has the same bucket for all
// models and classes, so their resamples stay paired.
#include "metrics/linearity.hpp"
#include "metrics/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

class InfluenceEvaluator final : public RankingEvaluator {
 public:
  InfluenceEvaluator(const EvaluatorContext& context, Layout layout)
      : RankingEvaluator(
            context.design, context.metrics, layout,
            context.aggregator.rank(context.design, context.model, layout, RankingUse::Metrics)),
        rule_(context.condense_rule()),
        sizes_(context.sample_sizes),
        metrics_(std::ssize(context.metrics)) {}

  ObservedValues observe(Range slices) override {
    influences_.clear();
    return RankingEvaluator::observe(slices);
  }

  Flags can_condense(Range slices, std::span<const Estimand> estimands) override {
    const Metric& metric = *estimands[0].metric;
    const Flags wanted = rule_.influences_into_buckets(slices, cells_per_slice());
    if (!any(wanted) || !steps_of(metric, design).is_sum())
      return RankingEvaluator::can_condense(slices, estimands);
    Flags flags = tiled(wanted, estimands.size());
    if (rule_.is_forced()) {
      for (i64 record = 0; record < std::ssize(flags); ++record) {
        if (is_mean_of_small_classes(estimands[record / slices.size()],
                                     slices.begin + record % slices.size()))
          flags[record] = 0;
      }
      return flags;
    }
    const auto spreads = influences_of(slices, metric).spreads.to_host();
    for (i64 record = 0; record < std::ssize(flags); ++record) {
      const i64 slice = record % slices.size();
      if (flags[record] != 0 && !is_linear(estimands[record / slices.size()], slices.begin + slice,
                                           &spreads[slice * cells_per_slice()])) {
        flags[record] = 0;
      }
    }
    return flags;
  }

  ResampledValues resample_condensed(Range slices, const Resampling& resampling) override {
    return [this, slices, resampling](std::span<const Estimand> estimands) {
      Backend& backend = design.data.backend();
      const Metric& metric = *estimands[0].metric;
      const Influences& influences = influences_of(slices, metric);
      const Tallies tallies = resample_buckets(backend, influences.by_bucket, resampling);
      backend.linearise(tallies.sums, influences.spreads, steps_of(metric, design).kind);
      Array<double> values = values_of(estimands, tallies);
      if (rule_.is_forced() && metric.info->step && resampling.kind == DrawKind::Poisson)
        add_bias(values, slices, estimands);
      return values;
    };
  }

  i64 condensed_size(i64 /*slice*/) const override {
    return metrics_ * cells_per_slice() * rule_.buckets() / kBucketsPerTally;
  }

 private:
  struct Influences {
    Tallies by_bucket;
    Array<kernels::InfluenceSpread> spreads;
  };

  /// Influences miss much of the spread that a few positives give to the top of a ranking.
  bool is_mean_of_small_classes(const Estimand& estimand, i64 slice) const {
    constexpr double kRowsPerClass = 100;
    return estimand.label < 0 && estimand.metric->info->step && cells_per_slice() >= kManyParts &&
           is_below(sizes_.total(slice).effective(),
                    kRowsPerClass * static_cast<double>(cells_per_slice()));
  }

  /// Influences are linear, and so lack the bias that a mean over many classes must allow for.
  /// `auto` uses them only where that is negligible. Otherwise a few per-row resamples measure it.
  void add_bias(const Array<double>& values, Range slices, std::span<const Estimand> estimands) {
    constexpr i64 kResamples = 128;
    if (cells_per_slice() < kManyParts || estimands[0].label >= 0) return;
    Backend& backend = design.data.backend();
    const Array<double> drawn =
        resample(slices, {DrawKind::Poisson, kResamples, design.bootstrap.seed})(estimands);
    const Array<double> exact = values_of(estimands, observed(estimands[0].metric));
    std::vector<double> centres = exact.to_host();
    const std::vector<kernels::ResampleSummary> summaries =
        backend.summarise({std::vector(centres.size(), kernels::WantedSummary{0, kInfinity, false}),
                           drawn.data(), kResamples, nullptr, design.bootstrap.confidence});
    for (i64 record = 0; record < std::ssize(centres); ++record) {
      if (estimands[record / slices.size()].label < 0) centres[record] = summaries[record].mean;
    }
    backend.recentre(values, {backend.memory(), centres}, exact);
  }

  const Influences& influences_of(Range slices, const Metric& metric) {
    if (influences_.contains(&metric)) return influences_[&metric];
    const i64 width = cells_per_slice();
    const i64 buckets = rule_.buckets();
    const Resampling observed{
        .skipped = repeated(all_but(rule_.influences_into_buckets(slices, width)), width)};
    Array<Sums> sums =
        ranked->influences({slices.times(width), observed, {steps_of(metric, design)}}, buckets);
    auto spreads = design.data.backend().influence_spreads(sums, buckets);
    return influences_[&metric] = {{std::move(sums), width, buckets}, std::move(spreads)};
  }

  /// `spreads` are those of the slice's segments.
  bool is_linear(const Estimand& estimand, i64 slice,
                 const kernels::InfluenceSpread* spreads) const {
    const Range segments = estimand.label >= 0 ? Range{estimand.label, estimand.label + 1}
                                               : Range{0, cells_per_slice()};
    Nonlinearity total;
    for (i64 segment = segments.begin; segment < segments.end; ++segment) {
      const SegmentSizes sizes = sizes_of(slice, segment);
      if (segments.size() == 1 &&
          is_below(std::min(sizes.positives, sizes.negatives), kMinUnitsToCondense))
        return false;
      const double support = spreads[segment].total.of[0];
      total.add({spreads[segment], steps_of(*estimand.metric, design), sizes,
                 estimand.average == Average::Weighted ? support : 1});
    }
    return total.is_negligible();
  }

  SegmentSizes sizes_of(i64 slice, i64 segment) const {
    const SampleSize& all = sizes_.total(slice);
    const double clusters = sizes_.clusters(slice);
    if (layout == Layout::Pooled) {
      const double smallest =
          has_flag_per_class(design.data.task) ? sizes_.smallest_class(slice) : all.effective();
      return {smallest, smallest, clusters};
    }
    const i64 columns = design.data.columns();
    if (layout == Layout::Pairs) {
      return {sizes_.of_class(slice, segment / columns).effective(),
              sizes_.of_class(slice, segment % columns).effective(), clusters};
    }
    const i64 label = has_positive_class(design.data.task) ? 1 : segment;
    return {sizes_.of_class(slice, label).effective(), sizes_.others(slice, label).effective(),
            clusters};
  }

  CondenseRule rule_;
  const SampleSizes& sizes_;
  i64 metrics_;
  std::map<const Metric*, Influences> influences_;  // Of the slices last observed.
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_ranking(const EvaluatorContext& context, Layout layout) {
  return std::make_unique<InfluenceEvaluator>(context, layout);
}

}  // namespace bulkmetrics::host
