// Condenses a ranking into buckets: into their influences for an area, and for a point of a curve
// into their sums around it. A unit has the same bucket for all models and classes, so their
// resamples stay paired.
#include "metrics/linearity.hpp"
#include "metrics/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

class BucketEvaluator final : public RankingEvaluator {
 public:
  BucketEvaluator(const EvaluatorContext& context, Layout layout)
      : RankingEvaluator(context, layout),
        sizes_(context.sample_sizes),
        metrics_(std::ssize(context.metrics)) {
    // Keys serve both kinds of resample, but rows that collapse have none.
    const Flags wanted = wanted_slices({0, design.slicing.size});
    const bool by_bucket = design.collapses_ranking() ? any(wanted) : all(wanted);
    rank(design, by_bucket ? rule.buckets() : Buckets{});
  }

  ObservedValues observe(Range slices) override {
    influences_.clear();
    return RankingEvaluator::observe(slices);
  }

  Flags can_condense(Range slices, std::span<const Estimand> estimands) override {
    const Metric& metric = *estimands[0].metric;
    Flags flags = tiled(wanted_slices(slices), estimands.size());
    if (!steps_of(metric, design).is_sum()) {
      const bool has_single_units = !design.data.has_counts || design.counts_are_weights();
      return has_single_units ? flags : Flags(flags.size());
    }
    if (!any(flags) || rule.is_forced()) return flags;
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
    return
        [this, slices, drawn = resampling.of(rule.buckets())](std::span<const Estimand> estimands) {
          Backend& backend = design.data.backend();
          const Metric& metric = *estimands[0].metric;
          const kernels::StepMetric steps = steps_of(metric, design);
          if (!steps.is_sum()) {
            kernels::RocSweep sweep = ranked->sweep(request_for(slices, drawn, metric));
            return values_of(estimands, tallies_of(std::move(sweep), cells_per_slice(), drawn)[0]);
          }
          const Influences& influences = influences_of(slices, metric);
          const Tallies tallies = resample_buckets(backend, influences.by_bucket, drawn);
          backend.linearise(tallies.sums, influences.spreads, steps.kind);
          return values_of(estimands, tallies);
        };
  }

  i64 condensed_size(i64 /*slice*/) const override {
    return metrics_ * cells_per_slice() * rule.buckets().size / kBucketsPerTally;
  }

 private:
  struct Influences {
    Tallies by_bucket;
    Array<kernels::InfluenceSpread> spreads;
  };

  Flags wanted_slices(Range slices) const { return rule.into_buckets(slices, cells_per_slice()); }

  kernels::SweepRequest request_for(Range slices, Resampling resampling,
                                    const Metric& metric) const {
    resampling.skipped = repeated(all_but(wanted_slices(slices)), cells_per_slice());
    return {slices.times(cells_per_slice()), std::move(resampling), {steps_of(metric, design)}};
  }

  const Influences& influences_of(Range slices, const Metric& metric) {
    if (influences_.contains(&metric)) return influences_[&metric];
    const i64 buckets = rule.buckets().size;
    Array<Sums> sums = ranked->influences(request_for(slices, {.buckets = rule.buckets()}, metric));
    auto spreads = design.data.backend().influence_spreads(sums, buckets);
    return influences_[&metric] = {{std::move(sums), cells_per_slice(), buckets},
                                   std::move(spreads)};
  }

  /// `spreads` are those of the slice's segments.
  bool is_linear(const Estimand& estimand, i64 slice,
                 const kernels::InfluenceSpread* spreads) const {
    const Range segments = estimand.label >= 0 ? Range{estimand.label, estimand.label + 1}
                                               : Range{0, cells_per_slice()};
    Nonlinearity total;
    for (i64 segment = segments.begin; segment < segments.end; ++segment) {
      const double support = spreads[segment].total.of[0];
      total.add({spreads[segment], steps_of(*estimand.metric, design), sizes_of(slice, segment),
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

  const SampleSizes& sizes_;
  i64 metrics_;
  std::map<const Metric*, Influences> influences_;  // Of the slices last observed.
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_ranking_by_buckets(const EvaluatorContext& context,
                                                         Layout layout) {
  return std::make_unique<BucketEvaluator>(context, layout);
}

}  // namespace bulkmetrics::host
