// Takes some rows out of prepared data, which keep the classes and thresholds of the whole.
#pragma once

#include "prepare/data.hpp"

namespace bulkmetrics::host {

/// The result has no slices, and its columns are kept in `workspace`. `count` replaces the data's
/// counts, if it has any.
PreparedData subset_of(const PreparedData& data, const Array<i64>& rows, const i64* count,
                       Workspace& workspace);

}  // namespace bulkmetrics::host
