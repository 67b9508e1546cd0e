// Turns a cell into a slice whose conditions on numbers may each span several bins.
#pragma once

#include "analyses/slice_search/candidate.hpp"

namespace bulkmetrics::host {

struct FittedSlice {
  Candidate slice;
  double explained = 0;
  double excess = 0;  // The least by which its mean loss exceeds that of the rest of a parent.
  /// A parent that explains nearly as much. A condition may be noise, so it is tested too.
  std::optional<Candidate> rival{};
};

/// Widens the cell's ranges, and adds ranges of other numbers, while that explains more and the
/// slice clears the bar. `cells` holds all tables, in the back end's memory.
FittedSlice fit_ranges(Backend& backend, const ChoiceOfSlices& choice,
                       const kernels::LossSums* cells, const kernels::SliceBar& bar,
                       const kernels::WorstCell& worst);

}  // namespace bulkmetrics::host
