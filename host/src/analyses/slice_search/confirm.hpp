// Tests chosen slices. On the half of the rows that had no part in choosing them, the tests need to
// allow only for each other. On all rows, they allow for every slice that could have been chosen.
#pragma once

#include "analyses/slice_search/choose.hpp"

namespace bulkmetrics::host {

double mean_of(const kernels::LossMoments& moments);
/// Whether both sides have enough effective rows or clusters.
bool can_be_tested(const kernels::LossMoments& own, const kernels::LossMoments& rest);

struct TestedSlice {
  Candidate slice;
  double rows;       // It counts those of both halves that have a loss.
  double rest;       // The mean loss of the other rows that were tested.
  double explained;  // As in `Contrast`.
  double p_value;
  double family = 1;        // What the p-value is multiplied by.
  bool is_testable = true;  // Whether both sides have enough rows or clusters.
};

struct Confirmation {
  kernels::Half half;
  kernels::FixedPoint scales;
  i64 min_rows;
  double level;  // A slice is confirmed if its adjusted p-value is below this.
  std::array<double, kernels::kMaxConditions + 1> family;  // For each number of conditions.
  std::optional<double> zero;  // If it is set, a slice's mean loss must also be above it.
  /// The lower of the only two losses, which are 1 apart, if the rows are plain trials.
  std::optional<double> loss_of_success;
  /// If it is given, each row's loss has at least this variance, whatever the sample shows.
  const double* variances = nullptr;
};

struct Confirmed {
  /// These are worse than the rest of the rows and of each parent, beyond what those before them
  /// explain.
  std::vector<TestedSlice> slices;
  /// These have one condition and look worse, but lie in too few clusters to be tested.
  std::vector<Candidate> untestable;
};

Confirmed confirm_slices(Backend& backend, const SearchRows& rows,
                         const std::vector<Candidate>& chosen, const Confirmation& confirmation);

}  // namespace bulkmetrics::host
