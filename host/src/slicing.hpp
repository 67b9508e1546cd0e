#pragma once

#include <span>

#include "data.hpp"
#include "intake.hpp"

namespace bulkmetrics::host {

/// One slice for each combination of the columns' values that occurs, in natural order. `advice`
/// says what to do if there are too many.
Slicing slice_by(Backend& backend, std::span<const Staged* const> columns, const char* advice);

}  // namespace bulkmetrics::host
