#include "aggregate/group_means.hpp"

#include "aggregate/ranking.hpp"
#include "bulkmetrics/errors.hpp"
#include "formulas/parser.hpp"

namespace bulkmetrics::host {
namespace {

class GroupSums {
 public:
  GroupSums(const SamplingDesign& design, const GroupJudge& judge) : design_(design) {
    const PreparedData& data = design.data;
    Backend& backend = data.backend();
    // A group is split where it spans slices. Each (slice, group) pair then acts as one row.
    Pairs parts = cross(backend, design.slicing.of_row, design.slicing.size, *data.groups);
    const Slicing by_part{std::move(parts.of_row), {}, parts.size()};
    SamplingDesign observed(data, by_part, {.resamples = 0}, design.is_weighted());
    groups_ = judge(observed);
    by_slice_ = backend.group(
        {.rows = parts.size(), .slice = parts.first.data(), .slices = design.slicing.size});
    if (design.is_resampled()) keys_ = keys_of(parts.second);
  }

  Tallies tally(Range slices, Resampling resampling) {
    if (resampling.kind == DrawKind::Stored && !design_.clusters) {
      resampling.strata.resize(slices.size() + 1);
      design_.data.backend().memory().download(resampling.strata.data(),
                                               by_slice_.offsets.starts.data() + slices.begin,
                                               (slices.size() + 1) * i64{sizeof(i64)});
    }
    return sum_slices(design_, by_slice_, slices, terms_of(groups_), {.key = keys_.data()},
                      resampling);
  }

 private:
  /// Returns the draw key of each (slice, group) pair. If empty, each pair's index is its key.
  Array<i64> keys_of(const Array<i32>& groups) const {
    const PreparedData& data = design_.data;
    Backend& backend = data.backend();
    const bool stored = design_.bootstrap.scheme != Scheme::Poisson;
    if (!design_.clusters)
      return stored ? Array<i64>() : backend.look_up(groups, data.groups->keys);

    const Array<i32> home_of_group = homes();
    const Array<i32> clusters = look_up(backend, groups, home_of_group);
    return stored ? backend.integers(view_of(clusters))
                  : backend.look_up(clusters, design_.clusters->keys);
  }

  Array<i32> homes() const {
    const PreparedData& data = design_.data;
    Pairs pairs = cross(data.backend(), data.groups->of_row, data.groups->size, *design_.clusters);
    if (pairs.size() == data.groups->size) return std::move(pairs.second);
    if (design_
            .is_by_time()) {  // A group that lasts longer belongs to the period in which it ends.
      std::vector<i32> last(data.groups->size);
      const std::vector<i32> periods = pairs.second.to_host();
      for (std::size_t pair = 0; const i32 group : pairs.first.to_host())
        last[group] = periods[pair++];
      return {data.backend().memory(), last};
    }
    throw InputError("a mean over groups needs each group to lie within one cluster",
                     "make `cluster` the same as `group`, or coarser");
  }

  const SamplingDesign& design_;
  kernels::GroupTerms groups_;
  Grouping by_slice_;
  Array<i64> keys_;
};

}  // namespace

RowSums sum_over_groups(const SamplingDesign& design, const GroupJudge& judge) {
  return std::bind_front(&GroupSums::tally, std::make_shared<GroupSums>(design, judge));
}

RowSums sum_group_aucs(const SamplingDesign& design, ModelData& model) {
  return sum_over_groups(design, [&](SamplingDesign& by_group) {
    Backend& backend = design.data.backend();
    const kernels::RocSweep sweep =
        backend.sweep(backend.rank(rank_request(by_group, model, kernels::Layout::PerColumn)),
                      {.segments = {0, by_group.slicing.size}});
    return backend.group_aucs(sweep.tallies[0], negative_weight(by_group));
  });
}

kernels::GroupTerms group_terms(Backend& backend, const View& values, const double* weights) {
  Array<u8> defined = backend.within(values, -kInfinity, kInfinity);
  Array<double> weight = backend.product(view_of(defined), view_of(weights, values.rows), 1);
  return {backend.compute(parse_term("if(weight, weight * value, 0)").program,
                          {view_of(weight), values}, {0, values.rows}),
          std::move(weight), std::move(defined)};
}

}  // namespace bulkmetrics::host
