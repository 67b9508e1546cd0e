#include "analyses/slice_search/confirm.hpp"

#include <algorithm>
#include <cmath>

#include "evaluate/interval_method.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Half;
using kernels::LossMoments;
using kernels::RowSelection;

double effective_units(const LossMoments& of) { return of.weight * of.weight / of.weight_squares; }

/// The variance of one effective unit's loss.
double variance_of(const LossMoments& of) {
  const double mean = mean_of(of);
  const double squares = of.loss_squares - 2 * mean * of.products + mean * mean * of.weight_squares;
  return std::max(squares, 0.0) / of.weight_squares / (1 - 1 / effective_units(of));
}

/// Few units understate their own spread if the losses lean to the high side, and the pooled spread
/// understates their tail if they lean to the low side. So this one-sided test takes the larger of
/// the two. Plain trials have an exact test instead.
double p_of_excess(double excess, const LossMoments& own, const LossMoments& rest,
                   std::optional<double> loss_of_success, double least_variance) {
  if (!(excess > 0 && can_be_tested(own, rest))) return 1;
  if (loss_of_success) {
    const auto failures = [&](const LossMoments& of) {
      return std::round(of.loss - of.units * *loss_of_success);
    };
    return hypergeometric_mid_p(failures(own), own.units, failures(own + rest),
                                own.units + rest.units);
  }
  const double fewest = std::min(effective_units(own), effective_units(rest));
  const double pooled = variance_of(own + rest);
  const double variance = std::max(variance_of(own), pooled) / effective_units(own) +
                          std::max(variance_of(rest), pooled) / effective_units(rest);
  return p_value_of(excess, std::sqrt(std::max(variance, least_variance)), fewest - 1) / 2;
}

class TestedRows {
 public:
  TestedRows(Backend& backend, const SearchRows& rows, const Confirmation& confirmation)
      : backend_(backend), rows_(rows), confirmation_(confirmation) {}

  /// Tests a slice against all other rows.
  TestedSlice measure(const Candidate& slice) const {
    const RowSelection inside{confirmation_.half, slice.conditions};
    const RowSelection outside{confirmation_.half, {}, {slice.conditions}};
    const LossMoments own = backend_.row_moments(rows_, inside);
    const LossMoments rest = backend_.row_moments(rows_, outside);
    const double excess = mean_of(own) - mean_of(rest);
    const double over_zero = confirmation_.zero ? mean_of(own) - *confirmation_.zero : excess;
    const LossMoments own_units = rows_.cluster != nullptr ? units(inside) : own;
    const LossMoments rest_units = rows_.cluster != nullptr ? units(outside) : rest;
    return {slice,
            backend_.row_moments(rows_, {Half::Both, slice.conditions}).units,
            mean_of(rest),
            excess > 0 ? excess * excess / (1 / own.weight + 1 / rest.weight) : 0,
            p_of_excess(std::min(excess, over_zero), own_units, rest_units,
                        confirmation_.loss_of_success,
                        known_variance(inside) + known_variance(outside)),
            confirmation_.family.at(slice.size),
            can_be_tested(own_units, rest_units)};
  }

  /// Tests a slice against the rest of each parent, leaving out the rows that earlier slices
  /// explain. An earlier slice that holds this one stays in, as the parents allow for it.
  bool confirm(TestedSlice& tested, const std::vector<TestedSlice>& earlier) const {
    const Candidate& slice = tested.slice;
    RowSelection selection{confirmation_.half, slice.conditions};
    for (const TestedSlice& other : earlier) {
      if (!slice.lies_within(other.slice)) selection.without.push_back(other.slice.conditions);
    }
    const LossMoments own = units(selection);
    const double of_own = known_variance(selection);
    selection.without.push_back(slice.conditions);
    const double level = confirmation_.level / tested.family;
    for (i32 place = 0; place < slice.size && tested.p_value < level; ++place) {
      selection.within = slice.parent(place);
      const LossMoments rest = units(selection);
      tested.p_value = std::max(tested.p_value, p_of_excess(mean_of(own) - mean_of(rest), own, rest,
                                                            confirmation_.loss_of_success,
                                                            of_own + known_variance(selection)));
    }
    return tested.p_value < level;
  }

 private:
  /// Of the mean loss of these rows.
  double known_variance(const RowSelection& selection) const {
    if (confirmation_.variances == nullptr) return 0;
    SearchRows rows = rows_;
    rows.losses = const_cast<double*>(confirmation_.variances);
    const LossMoments moments = backend_.row_moments(rows, selection);
    return moments.products / square(moments.weight);
  }

  LossMoments units(const RowSelection& selection) const {
    return rows_.cluster != nullptr
               ? backend_.cluster_moments(rows_, selection, confirmation_.scales)
               : backend_.row_moments(rows_, selection);
  }

  Backend& backend_;
  const SearchRows& rows_;
  const Confirmation& confirmation_;
};

}  // namespace

bool can_be_tested(const LossMoments& own, const LossMoments& rest) {
  return own.weight > 0 && rest.weight > 0 &&
         !is_below(std::min(effective_units(own), effective_units(rest)), kMinUnitsToTest);
}

double mean_of(const LossMoments& moments) { return moments.loss / moments.weight; }

Confirmed confirm_slices(Backend& backend, const SearchRows& rows,
                         const std::vector<Candidate>& chosen, const Confirmation& confirmation) {
  const TestedRows tested_rows(backend, rows, confirmation);
  std::vector<TestedSlice> measured;
  measured.reserve(chosen.size());
  for (const Candidate& slice : chosen) measured.push_back(tested_rows.measure(slice));
  std::ranges::stable_sort(measured, std::greater(), &TestedSlice::explained);

  Confirmed confirmed;
  for (TestedSlice& tested : measured) {
    if (tested.rows < static_cast<double>(confirmation.min_rows)) continue;
    if (tested_rows.confirm(tested, confirmed.slices)) confirmed.slices.push_back(tested);
    if (!tested.is_testable && tested.slice.size == 1) confirmed.untestable.push_back(tested.slice);
  }
  return confirmed;
}

}  // namespace bulkmetrics::host
