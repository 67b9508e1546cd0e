// Tests chosen slices on the half of the rows that had no part in choosing them.
#pragma once

#include "analyses/slice_search/choose.hpp"

namespace bulkmetrics::host {

double mean_of(const kernels::LossMoments& moments);

struct TestedSlice {
  Candidate slice;
  double rows;       // It counts those of both halves that have a loss.
  double rest;       // The mean loss of the other held-out rows.
  double explained;  // As in `Contrast`.
  double p_value;
};

struct Confirmation {
  kernels::FixedPoint scales;
  i64 min_rows;
  double level;                // A slice is confirmed if its p-value is below this.
  std::optional<double> zero;  // If it is set, a slice's mean loss must also be above it.
};

/// Returns the slices that are worse than the rest of the rows and of each parent, beyond what
/// those before them explain.
std::vector<TestedSlice> confirm_slices(Backend& backend, const SearchRows& rows,
                                        const std::vector<Candidate>& chosen,
                                        const Confirmation& confirmation);

}  // namespace bulkmetrics::host
