// The mean AUC within groups. Rows of a group are ranked against each other, so they are not
// independent: the groups are what is resampled, or the clusters that hold them.
#include <numeric>

#include "bulkmetrics/errors.hpp"
#include "families/ranking.hpp"

namespace bulkmetrics::host {
namespace {

class GroupAucFamily final : public Family {
 public:
  explicit GroupAucFamily(const Context& context) : design_(context.design) {
    const Data& data = design_.data;
    kernels::Memory& memory = data.backend().memory();
    // A group that spans slices has a part in each, and the parts are the rows of a small table.
    Cross parts =
        cross(data.backend(), design_.slicing.of_row.data(), *data.groups, kMostCodes).value();
    const Slicing by_part{std::move(parts.codes.of_row), {}, parts.codes.size};
    Design observed(data, by_part, {.resamples = 0}, design_.is_weighted());
    const kernels::RocSweep sweep = data.backend().sweep(
        data.backend().rank(rank_request(observed, context.model, kernels::Layout::PerColumn)),
        {.segments = {0, by_part.size}});

    std::vector<double> aucs(by_part.size);
    std::vector<double> sizes(by_part.size);
    grouping_.offsets.resize(design_.slicing.size + 1);
    defined_.resize(design_.slicing.size);
    for (i64 part = 0; part < by_part.size; ++part) {
      grouping_.offsets[parts.first[part] + 1] = part + 1;
      const double auc = auc_of(sweep, part).number;
      if (std::isnan(auc)) continue;
      aucs[part] = auc;
      sizes[part] =
          sweep.total(part).positives + sweep.total(part).negatives * negative_weight(observed);
      ++defined_[parts.first[part]];
    }
    aucs_ = {memory, aucs};
    sizes_ = {memory, sizes};
    if (design_.is_resampled()) keys_ = {memory, keys_of(parts.second)};
  }

  i64 cells_per_slice() const override { return 1; }

  Formula tally(Range slices, const Resampling& resampling) override {
    Resampling of_groups = resampling;
    if (resampling.kind == DrawKind::Stored && !design_.data.clusters) {
      of_groups.strata.assign(grouping_.offsets.begin() + slices.begin,
                              grouping_.offsets.begin() + slices.end + 1);
    }
    return
        [this, first = slices.begin,
         table = sum_slices(design_, grouping_, slices, {.a = view_of(aucs_.data(), aucs_.size())},
                            {.key = keys_.data(), .weight = sizes_.data()}, of_groups)](
            const Target& /*target*/, i64 slice, i64 lane) {
          const Sums& sums = table.at(slice, 0, lane);
          Value mean = ratio(sums.of[1], sums.of[0], "no group has both classes");
          mean.parts = grouping_.offsets[first + slice + 1] - grouping_.offsets[first + slice];
          mean.defined_parts = defined_[first + slice];
          return mean;
        };
  }

 private:
  std::vector<i64> keys_of(const std::vector<i32>& groups) const {
    const Data& data = design_.data;
    std::vector<i64> keys(groups.begin(), groups.end());
    if (data.clusters) {
      const std::optional<Cross> homes =
          cross(data.backend(), data.groups->of_row.data(), *data.clusters, data.groups->size);
      if (!homes) {
        throw InputError("group_auc needs each group to lie within one cluster",
                         "make `cluster` the same as `group`, or coarser");
      }
      const bool stored = design_.bootstrap.scheme != Scheme::Poisson;
      for (i64& key : keys)
        key = stored ? homes->second[key] : data.clusters->keys[homes->second[key]];
    } else if (design_.bootstrap.scheme != Scheme::Poisson) {
      std::iota(keys.begin(), keys.end(), 0);
    }
    return keys;
  }

  Design& design_;
  Grouping grouping_;
  std::vector<i64> defined_;
  Array<double> aucs_;
  Array<double> sizes_;
  Array<i64> keys_;
};

}  // namespace

std::unique_ptr<Family> make_group_auc(const Context& context) {
  return std::make_unique<GroupAucFamily>(context);
}

}  // namespace bulkmetrics::host
