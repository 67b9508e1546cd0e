// Gives a difference as a share of its baseline's value.
#pragma once

#include "evaluate/plan.hpp"

namespace bulkmetrics::host {

/// Sets the relative change of a comparison that has its limits, from the two values' standard
/// errors.
void set_relative(double own_error, double baseline, double baseline_error, Comparison& comparison);

void set_relative_changes(const Plan& plan, Report& report);

}  // namespace bulkmetrics::host
