// Judges a gate. It passes only if all that it names was judged and held.
#pragma once

#include "gates/records.hpp"

namespace bulkmetrics::host {

/// Like `Report::check`, for a report that shows the user's own names.
GateOutcome judge(const Condition& condition, const Report& report, std::optional<i64> min_rows,
                  const ShownNames& names);

}  // namespace bulkmetrics::host
