// Sending host columns to a GPU.
#pragma once

#include "core/workspace.hpp"

namespace bulkmetrics::host {

/// A copy in the workspace's memory. With `narrow`, integers go in a smaller type if they all fit.
View upload(Workspace& workspace, const View& host, bool narrow);

}  // namespace bulkmetrics::host
