// The mean AUC within groups. Rows of a group are ranked against each other, so they are not
// independent: the groups are what is resampled, or the clusters that hold them.
#include "aggregate/ranking.hpp"
#include "bulkmetrics/errors.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

class GroupAucEvaluator final : public SumEvaluator {
 public:
  explicit GroupAucEvaluator(const EvaluatorContext& context) : SumEvaluator(context) {
    const PreparedData& data = design.data;
    Backend& backend = data.backend();
    // A group is split where it spans slices. Each (slice, group) pair then acts as one row.
    Pairs parts = cross(backend, design.slicing.of_row, design.slicing.size, *data.groups);
    const Slicing by_part{std::move(parts.of_row), {}, parts.size()};
    SamplingDesign observed(data, by_part, {.resamples = 0}, design.is_weighted());
    const kernels::RocSweep sweep = backend.sweep(
        backend.rank(rank_request(observed, context.model, kernels::Layout::PerColumn)),
        {.segments = {0, by_part.size}});
    aucs_ = backend.group_aucs(sweep.tallies[0], negative_weight(observed));
    by_slice_ = backend.group(
        {.rows = parts.size(), .slice = parts.first.data(), .slices = design.slicing.size});
    if (design.is_resampled()) keys_ = keys_of(parts.second);
    add(std::bind_front(&GroupAucEvaluator::sum_aucs, this), 1);
  }

  ObservedValues observe(Range slices) override {
    counts_ =
        sum_slices(design, by_slice_, slices, {.label = aucs_.defined.data()}, {}, {}).to_host();
    return [this, means = SumEvaluator::observe(slices)](const Estimand& estimand, i64 slice) {
      const kernels::RowValues groups = groups_in(slice);
      Value mean = means(estimand, slice);
      mean.parts = static_cast<i64>(groups.weight);
      mean.defined_parts = static_cast<i64>(groups.flagged);
      return mean;
    };
  }

  Flags can_condense(Range slices, std::span<const Estimand> estimands) override {
    Flags flags = SumEvaluator::can_condense(slices, estimands);
    for (i64 slice = 0; slice < slices.size(); ++slice) {
      if (!is_worth_condensing(design.bootstrap, groups_in(slice).flagged)) flags[slice] = 0;
    }
    return flags;
  }

 private:
  /// The weight is the number of groups, and those with both classes are flagged.
  kernels::RowValues groups_in(i64 slice) const {
    return kernels::named<kernels::RowValues>(counts_.at(slice, 0, 0));
  }

  Tallies sum_aucs(Range slices, const Resampling& resampling) {
    Resampling of_groups = resampling;
    if (resampling.kind == DrawKind::Stored && !design.data.clusters) {
      of_groups.strata.resize(slices.size() + 1);
      design.data.backend().memory().download(of_groups.strata.data(),
                                              by_slice_.offsets.starts.data() + slices.begin,
                                              (slices.size() + 1) * i64{sizeof(i64)});
    }
    return sum_slices(design, by_slice_, slices, {.a = view_of(aucs_.auc)},
                      {.key = keys_.data(), .weight = aucs_.weight.data()}, of_groups);
  }

  /// Returns the draw key of each (slice, group) pair. If empty, each pair's index is its key.
  Array<i64> keys_of(const Array<i32>& groups) const {
    const PreparedData& data = design.data;
    Backend& backend = data.backend();
    const bool stored = design.bootstrap.scheme != Scheme::Poisson;
    if (!data.clusters) return stored ? Array<i64>() : backend.integers(view_of(groups));

    const Pairs homes = cross(backend, data.groups->of_row, data.groups->size, *data.clusters);
    if (homes.size() > data.groups->size) {
      throw InputError("group_auc needs each group to lie within one cluster",
                       "make `cluster` the same as `group`, or coarser");
    }
    const Array<i32> clusters = look_up(backend, groups, homes.second);
    return stored ? backend.integers(view_of(clusters))
                  : look_up(backend, clusters, data.clusters->keys);
  }

  kernels::GroupAucs aucs_;
  Grouping by_slice_;
  Array<i64> keys_;
  SumTable counts_;  // Of the groups in the slices last observed.
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_group_auc(const EvaluatorContext& context) {
  return std::make_unique<GroupAucEvaluator>(context);
}

}  // namespace bulkmetrics::host
