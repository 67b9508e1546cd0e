// Brings the caller's columns to where the back end can read them.
#pragma once

#include <span>

#include "core/workspace.hpp"

namespace bulkmetrics::host {

/// The columns as one matrix in the back end's memory. Nothing is copied if they already are one.
/// With `narrow`, integers may be uploaded in a smaller type that holds them all.
View stage(Workspace& workspace, std::span<const Column> columns, bool narrow = false);

}  // namespace bulkmetrics::host
