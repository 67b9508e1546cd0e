#include "analyses/slice_search/choose.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analyses/slice_search/ranges.hpp"
#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Condition;
using kernels::kMaxConditions;
using kernels::LossSums;

constexpr double kMaxSets = 100'000;
constexpr double kMaxRowsTimesSets = 1e12;
constexpr i64 kMaxTableCells = 30'000'000;
constexpr const char* kSizeAdvice = "name fewer `features`, or lower `depth`";
/// Among the cells with one number of conditions, noise alone lifts about this many over the bar.
constexpr double kCellsByChance = 2;
/// A round may find only the edge of an earlier slice, so there are more rounds than slices.
constexpr i64 kRoundsPerSlice = 3;

kernels::SliceBar bar_for(const ChoiceOfSlices& choice) {
  kernels::SliceBar bar{.rows = std::max<i64>(choice.min_rows, 1)};
  std::array<double, kMaxConditions + 1> cells{};
  for (const FeatureSet& set : choice.sets) cells[set.size] += set.cells();
  constexpr double kFewestCells = 20;
  double so_far = 0;
  for (int size = 1; size <= kMaxConditions; ++size) {
    so_far += cells[size];
    bar.z[size] = -normal_quantile(kCellsByChance / std::max(so_far, kFewestCells));
  }
  return bar;
}

/// Whether two slices have the same features, and overlap or are neighbouring ranges in each. A
/// range's edge seldom is just where the trouble ends, so its neighbour is no finding of its own.
bool touch(const Candidate& a, const Candidate& b, const std::vector<FeatureBins>& features) {
  const auto in_one = [&](const Condition& x, const Condition& y) {
    const FeatureBins& bins = features[x.feature];
    const int reach = bins.has_ranges() && std::max(x.last, y.last) < bins.ordered() ? 1 : 0;
    return x.feature == y.feature && x.first <= y.last + reach && y.first <= x.last + reach;
  };
  return a.size == b.size && std::ranges::equal(a.conditions, b.conditions, in_one);
}

}  // namespace

void check_search_size(i64 features, i64 depth, i64 rows) {
  double sets = 0;
  double of_size = 1;
  for (i64 size = 1; size <= depth; ++size)
    sets += of_size =
        of_size * static_cast<double>(features - size + 1) / static_cast<double>(size);
  const double limit =
      std::min(kMaxSets, std::floor(kMaxRowsTimesSets / static_cast<double>(rows)));
  if (sets <= limit) return;
  throw InputError(cat(counted(features, "feature"), " make ", sets, " sets to search, and for ",
                       counted(rows, "row"), " the limit is ", limit),
                   kSizeAdvice);
}

std::vector<FeatureSet> feature_sets(const std::vector<i32>& bins, i64 depth) {
  std::vector<FeatureSet> sets(1);
  std::map<std::vector<i32>, i64> places{{{}, 0}};
  for (std::size_t index = 0; index < sets.size() && sets[index].size < depth; ++index) {
    const FeatureSet shorter = sets[index];
    for (i32 feature = shorter.size == 0 ? 0 : shorter.features[shorter.size - 1] + 1;
         feature < std::ssize(bins); ++feature) {
      if (bins[feature] < 2) continue;
      FeatureSet set = shorter;
      for (i32& stride : set.strides) stride *= bins[feature];
      set.features[set.size] = feature;
      set.bins[set.size] = bins[feature];
      set.strides[set.size++] = 1;
      set.first_cell = sets.back().first_cell + sets.back().cells();
      if (set.first_cell + set.cells() > kMaxTableCells) {
        throw InputError(
            cat("the features' values make more than ", kMaxTableCells, " slices to search"),
            kSizeAdvice);
      }
      const std::vector<i32> own(set.features.begin(), set.features.begin() + set.size);
      places[own] = std::ssize(sets);
      for (int place = 0; place < set.size; ++place) {
        std::vector<i32> parent = own;
        parent.erase(parent.begin() + place);
        FeatureSet& of_parent = sets[places.at(parent)];
        set.first_of_parent[place] = of_parent.first_cell;
        of_parent.child = static_cast<i32>(sets.size());
        of_parent.place_in_child = place;
      }
      sets.push_back(set);
    }
  }
  return sets;
}

Tables::Tables(Backend& backend, const std::vector<FeatureSet>& sets,
               const kernels::FixedPoint& scales)
    : backend_(backend), sets_(sets), uploaded_(backend.memory(), sets) {
  const i64 size = sets.back().first_cell + sets.back().cells();
  cells_ = backend.zeros(size * i64{sizeof(LossSums)});
  view_ = {uploaded_.data(),
           uploaded_.size(),
           reinterpret_cast<LossSums*>(cells_.data()),
           size,
           scales,
           {first_of_size(sets.back().size) - sets.data(), uploaded_.size()},
           std::ranges::max(sets, {}, &FeatureSet::cells).cells()};
}

const FeatureSet* Tables::first_of_size(i32 features) const {
  return &*std::ranges::lower_bound(sets_, features, {}, &FeatureSet::size);
}

void Tables::update(const SearchRows& rows, kernels::TableUpdate change,
                    const std::function<void(double)>& advance) const {
  const i64 step = backend_.rows_in_step();
  while (change.rows.end < rows.size) {
    change.rows = {change.rows.end, std::min(change.rows.end + step, rows.size)};
    backend_.add_to_tables(rows, view_, change);
    advance(static_cast<double>(change.rows.end) / static_cast<double>(rows.size));
  }
  for (i32 features = sets_.back().size; features > 0; --features)
    backend_.sum_tables_down(
        view_, {first_of_size(features - 1)->first_cell, first_of_size(features)->first_cell});
}

kernels::FixedPoint fixed_point_for(const kernels::LossMoments& all) {
  // A typical row gets 24 bits, and the totals leave room for the losses to be shifted.
  const double total = std::min(0x1p24 * all.units, 0x1p56);
  return {total / all.weight, total / std::sqrt(all.units) / std::sqrt(all.loss_squares),
          total / all.loss_squares};
}

std::vector<Candidate> choose_slices(const Session& session, const SearchRows& rows,
                                     const ChoiceOfSlices& choice) {
  Backend& backend = session.workspace.backend();
  const Tables tables(backend, choice.sets, choice.scales);
  tables.update(rows, {}, session.advance);

  const kernels::SliceBar bar = bar_for(choice);
  std::vector<Candidate> chosen;
  const auto add = [&](const Candidate& slice) {
    const auto touches = [&](const Candidate& other) {
      return touch(slice, other, choice.features);
    };
    if (std::ranges::none_of(chosen, touches)) chosen.push_back(slice);
  };
  std::vector<std::pair<Conditions, double>> shifts;
  for (i64 round = 0; round < kRoundsPerSlice * choice.most && std::ssize(chosen) < choice.most;
       ++round) {
    const kernels::WorstCell worst = backend.worst_cell(tables.view(), bar);
    if (worst.explained == 0) break;
    const FittedSlice fitted = fit_ranges(backend, choice, tables.view().cells, bar, worst);
    const Candidate& slice = fitted.slice;
    const double shift = -fitted.excess;
    tables.update(rows, {{}, slice.conditions, shift}, session.part(1, 1).advance);
    backend.shift_losses(rows, {kernels::Half::Choosing, slice.conditions}, shift);
    shifts.emplace_back(slice.conditions, shift);
    add(slice);
    if (fitted.rival) add(*fitted.rival);
  }
  // A row with a count can be in both halves, and so must get its own loss back.
  for (const auto& [conditions, shift] : shifts)
    backend.shift_losses(rows, {kernels::Half::Choosing, conditions}, -shift);
  return chosen;
}

}  // namespace bulkmetrics::host
