#include "analyses/slice_search/confirm.hpp"

#include <algorithm>
#include <cmath>

#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Half;
using kernels::LossMoments;
using kernels::RowSelection;

constexpr double kMinUnitsToTest = 5;

double effective_units(const LossMoments& of) { return of.weight * of.weight / of.weight_squares; }

/// The variance of one effective unit's loss.
double variance_of(const LossMoments& of) {
  const double mean = mean_of(of);
  const double squares = of.loss_squares - 2 * mean * of.products + mean * mean * of.weight_squares;
  return std::max(squares, 0.0) / of.weight_squares / (1 - 1 / effective_units(of));
}

/// Few units understate their own spread if the losses lean to the high side, and the pooled spread
/// understates their tail if they lean to the low side. So this one-sided test takes the larger of
/// the two.
double p_of_excess(double excess, const LossMoments& own, const LossMoments& rest) {
  const double fewest = std::min(effective_units(own), effective_units(rest));
  if (!(excess > 0 && rest.weight > 0 && fewest >= kMinUnitsToTest)) return 1;
  const double pooled = variance_of(own + rest);
  const double variance = std::max(variance_of(own), pooled) / effective_units(own) +
                          std::max(variance_of(rest), pooled) / effective_units(rest);
  return p_value_of(excess, std::sqrt(variance), fewest - 1) / 2;
}

class HeldOutRows {
 public:
  HeldOutRows(Backend& backend, const SearchRows& rows, const Confirmation& confirmation)
      : backend_(backend), rows_(rows), confirmation_(confirmation) {}

  /// Tests a slice against all other rows.
  TestedSlice measure(const Candidate& slice) const {
    const RowSelection inside{Half::HeldOut, slice.conditions};
    const RowSelection outside{Half::HeldOut, {}, {slice.conditions}};
    const LossMoments own = backend_.row_moments(rows_, inside);
    const LossMoments rest = backend_.row_moments(rows_, outside);
    const double excess = mean_of(own) - mean_of(rest);
    const double over_zero = confirmation_.zero ? mean_of(own) - *confirmation_.zero : excess;
    const bool is_clustered = rows_.cluster != nullptr;
    return {slice, backend_.row_moments(rows_, {Half::Both, slice.conditions}).units, mean_of(rest),
            excess > 0 ? excess * excess / (1 / own.weight + 1 / rest.weight) : 0,
            p_of_excess(std::min(excess, over_zero), is_clustered ? units(inside) : own,
                        is_clustered ? units(outside) : rest)};
  }

  /// Tests a slice against the rest of each parent, leaving out the rows that earlier slices
  /// explain. An earlier slice that holds this one stays in, as the parents allow for it.
  bool confirm(TestedSlice& tested, const std::vector<TestedSlice>& earlier) const {
    const Candidate& slice = tested.slice;
    RowSelection selection{Half::HeldOut, slice.conditions};
    for (const TestedSlice& other : earlier) {
      if (!slice.lies_within(other.slice)) selection.without.push_back(other.slice.conditions);
    }
    const LossMoments own = units(selection);
    selection.without.push_back(slice.conditions);
    for (i32 place = 0; place < slice.size && tested.p_value < confirmation_.level; ++place) {
      selection.within = slice.parent(place);
      const LossMoments rest = units(selection);
      tested.p_value =
          std::max(tested.p_value, p_of_excess(mean_of(own) - mean_of(rest), own, rest));
    }
    return tested.p_value < confirmation_.level;
  }

 private:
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

double mean_of(const LossMoments& moments) { return moments.loss / moments.weight; }

std::vector<TestedSlice> confirm_slices(Backend& backend, const SearchRows& rows,
                                        const std::vector<Candidate>& chosen,
                                        const Confirmation& confirmation) {
  const HeldOutRows held_out(backend, rows, confirmation);
  std::vector<TestedSlice> measured;
  measured.reserve(chosen.size());
  for (const Candidate& slice : chosen) measured.push_back(held_out.measure(slice));
  std::ranges::stable_sort(measured, std::greater(), &TestedSlice::explained);

  std::vector<TestedSlice> confirmed;
  for (TestedSlice& tested : measured) {
    if (tested.rows >= static_cast<double>(confirmation.min_rows) &&
        held_out.confirm(tested, confirmed))
      confirmed.push_back(tested);
  }
  return confirmed;
}

}  // namespace bulkmetrics::host
