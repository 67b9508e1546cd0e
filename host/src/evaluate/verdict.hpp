// Decides which model is best, and shares out the chance that a verdict finds something in noise.
#pragma once

#include "bulkmetrics/report.hpp"

namespace bulkmetrics::host {

/// The code of the finding that a search left something unjudged.
constexpr const char* kSearchIncomplete = "search_incomplete";

/// The part of the significance level that all findings about slices have together. With several
/// models the naming of a winner has the whole level, so that adding slices never weakens it. It
/// hands that level on if it names one.
double share_for_slices(const Report& report);

/// Fills in `Report::verdict` from the leaderboard and the comparisons.
void decide_verdict(double confidence, Report& report);

/// These two find and mark the slices that only gates asked for.
bool is_for_gate(const SliceKey& key, const ForGates& for_gates);
void mark_slices_for_gates(const ForGates& for_gates, Report& report);

}  // namespace bulkmetrics::host
