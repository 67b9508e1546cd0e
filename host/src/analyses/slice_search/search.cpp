#include "analyses/slice_search/search.hpp"

#include <algorithm>
#include <cmath>

#include "analyses/slice_search/losses.hpp"
#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "evaluate/interval_method.hpp"
#include "prepare/subset.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Half;

constexpr i64 kUsualMinRows = 30;
/// Some slices will not be confirmed, so more are chosen than can be listed.
constexpr i64 kChosenPerListed = 2;
/// Up to so many rows or clusters, half of them may be too few to show a slice. If they confirm
/// none, all are searched again, which has this part of the significance level.
constexpr i64 kUnitsOfSmallSearch = 10'000;
constexpr double kShareOfAllRows = 0.8;

}  // namespace

Search::Search(PreparedData& data, const Problem& problem, const SliceSearch& search,
               const Options& options)
    : data_(data),
      backend_(data.backend()),
      top_(search.top),
      min_rows_(options.min_rows.value_or(kUsualMinRows)),
      bins_(backend_.memory(), std::ssize(data.features) * data.rows),
      rows_{.size = data.rows,
            .features = std::ssize(data.features),
            .bins = bins_.data(),
            .weights = data.weights ? data.weights->given : View{},
            .weight_scale = data.weights ? data.weights->scale : 1,
            .count = data.count,
            .cluster = data.clusters ? data.clusters->of_row.data() : nullptr,
            .clusters = data.clusters ? data.clusters->size : 0} {
  std::vector<i32> sizes;
  for (i64 index = 0; index < rows_.features; ++index) {
    features_.emplace_back(data, problem.features[index], data.features[index].numbers, search,
                           min_rows_, bins_.data() + index * data.rows);
    sizes.push_back(features_.back().size());
  }
  sets_ = feature_sets(sizes, search.depth);
  held_out_ = backend_.hold_out(rows_, data.clusters ? data.clusters->keys.data() : nullptr,
                                options.bootstrap.seed);
  rows_.halves = held_out_.halves.data();
  rows_.held_out_count = held_out_.counts.data();
}

bool Search::can_find_any(const SearchRows& rows) const {
  const auto least = std::max(min_rows_, static_cast<i64>(kMinUnitsToTest));
  if (data_.clusters && static_cast<double>(data_.clusters->size) < kMinUnitsToTest) return false;
  for (i32 feature = 0; feature < rows_.features; ++feature) {
    const i32 bins = features_[feature].size();
    const Cells cells{.rows = data_.rows,
                      .outer = view_of(bins_.data() + feature * data_.rows, data_.rows),
                      .outer_cells = bins};
    const std::vector<i64> counts = backend_.count(cells, data_.count).to_host();
    i64 run = 0;
    for (i32 bin = 0; bin < bins; ++bin) {
      run = counts[bin] + (bin < features_[feature].ordered() ? run : 0);
      const auto divides = [&](i64 size, i32 first) {
        if (std::min(size, data_.total_rows - size) < least) return false;
        const Conditions within{
            kernels::Condition{feature, static_cast<u8>(first), static_cast<u8>(bin)}};
        const kernels::LossMoments own = backend_.row_moments(rows, {Half::Both, within});
        const kernels::LossMoments rest = backend_.row_moments(rows, {Half::Both, {}, {within}});
        return std::min(own.units, rest.units) >= static_cast<double>(least) &&
               can_be_tested(own, rest);
      };
      if (divides(counts[bin], bin) || (run > counts[bin] && divides(run, 0))) return true;
    }
  }
  return false;
}

/// Each number of conditions has an equal part of the level, so simple slices need less evidence.
std::array<double, kernels::kMaxConditions + 1> Search::all_that_could_be_chosen() const {
  std::array<double, kernels::kMaxConditions + 1> slices{};
  for (const FeatureSet& set : sets_) {
    double of_set = 1;
    for (const i32 feature : std::span(set.features).first(set.size)) {
      const double ordered = features_[feature].ordered();
      of_set *= features_[feature].size() + ordered * (ordered - 1) / 2;  // Runs of bins count too.
    }
    slices.at(set.size) += of_set * sets_.back().size;
  }
  return slices;
}

double Search::mean_outside(const Array<double>& values, const Candidate& slice, Half half) const {
  SearchRows rows = rows_;
  rows.losses = values.data();
  return mean_of(backend_.row_moments(rows, {half, {}, {slice.conditions}}));
}

Search::Found Search::find(const Session& session, const Metric& metric, i32 model,
                           const RowLosses& losses, double level, double share) const {
  SearchRows rows = rows_;
  rows.losses = losses.losses.data();
  // Sums of squares keep their precision if the losses are centred.
  const double centre = mean_of(backend_.row_moments(rows, {}));
  backend_.shift_losses(rows, {}, -centre);
  const kernels::LossMoments all = backend_.row_moments(rows, {});
  if (!std::isfinite(all.loss_squares))
    throw InputError(cat("the squares of the rows' ", metric.name, " overflow float64"),
                     "rescale the values");
  const kernels::FixedPoint scales = fixed_point_for(all);
  if (!std::isfinite(scales.squares))
    return {.could_find = can_find_any(rows)};  // All losses are equal.

  Confirmation confirmation{
      .half = Half::HeldOut, .scales = scales, .min_rows = min_rows_, .level = level};
  confirmation.variances = losses.variances.data();
  if (model > 0 || confirmation.variances != nullptr) confirmation.zero = -centre;
  if (model == 0 && metric.is(kBinomial) && metric.info->pass != Pass::TopK && !data_.weights &&
      !data_.clusters)
    confirmation.loss_of_success = (metric.is(kLoss) ? 0 : -1) - centre;
  const bool is_small =
      (data_.clusters ? data_.clusters->size : data_.total_rows) <= kUnitsOfSmallSearch;
  const auto choose = [&](const Session& part, i64 min_rows) {
    return choose_slices(part, rows, {features_, sets_, scales, min_rows, kChosenPerListed * top_});
  };

  const std::vector<Candidate> chosen = choose(session.part(0, is_small ? 0.5 : 1), min_rows_ / 2);
  confirmation.family.fill(static_cast<double>(chosen.size()) /
                           (share * (is_small ? 1 - kShareOfAllRows : 1)));
  Found found{confirm_slices(backend_, rows, chosen, confirmation)};
  Array<u8> halves;  // `rows` may point into these two from here on.
  Array<u8> none;
  if (found.slices.empty() && is_small) {
    // Every row is now in both halves, and none of its count is held out from the choice.
    halves = {backend_.memory(), rows.size};
    const Array<u8> both(backend_.memory(), std::vector{static_cast<u8>(Half::Both)});
    backend_.copy({both.data(), DataType::UInt8}, nullptr, view_of(halves));
    none = backend_.zeros(rows.count != nullptr ? rows.size * i64{sizeof(i64)} : 1);
    rows.halves = reinterpret_cast<const Half*>(halves.data());
    rows.held_out_count = reinterpret_cast<const i64*>(none.data());
    confirmation.half = Half::Both;
    confirmation.family = all_that_could_be_chosen();
    for (double& family : confirmation.family) family /= share * kShareOfAllRows;
    found = {confirm_slices(backend_, rows, choose(session.part(0.5, 1), min_rows_), confirmation),
             Half::Both};
  }
  found.could_find = !found.slices.empty() || can_find_any(rows);
  found.is_cut_short = std::ssize(found.slices) > top_;
  found.slices.resize(std::min(std::ssize(found.slices), top_));
  for (TestedSlice& slice : found.slices) slice.rest += centre;
  return found;
}

SliceKey Search::key_of(const Candidate& slice) const {
  SliceKey key;
  for (const kernels::Condition& each : std::span(slice.conditions).first(slice.size))
    key.emplace_back(features_[each.feature].name(), features_[each.feature].text_of(each));
  return key;
}

std::string Search::sql_of(const Candidate& slice) const {
  std::string sql;
  for (const kernels::Condition& each : std::span(slice.conditions).first(slice.size))
    sql += cat(sql.empty() ? "" : " AND ", features_[each.feature].sql_of(each));
  return sql;
}

i64 Search::rows_in(const Conditions& conditions) const {
  const Array<i64> rows = backend_.select_rows(rows_, {Half::Both, conditions});
  if (data_.count == nullptr) return rows.size();
  const Array<i64> counts(backend_.memory(), rows.size());
  backend_.copy(view_of(data_.count, data_.rows), rows.data(), view_of(counts));
  return count_rows(backend_, rows.size(), counts.data());
}

PreparedData Search::rows_of(const Candidate& slice, Half half, Workspace& workspace) const {
  return subset_of(data_, backend_.select_rows(rows_, {half, slice.conditions}),
                   half == Half::Both ? data_.count : rows_.held_out_count, workspace);
}

}  // namespace bulkmetrics::host
