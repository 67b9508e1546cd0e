#pragma once

#include <functional>

#include "core/workspace.hpp"
#include "kernels/cpu/workers.hpp"

namespace bulkmetrics::host {

/// What one call of the engine runs on: a back end with its memory, threads, and a progress report.
struct Session {
  Workspace& workspace;
  kernels::Workers& workers;
  /// Reports the share of the work that is done, from 0 to 1.
  std::function<void(double)> advance;
  /// Throws if the caller has cancelled. Long loops call it so that Ctrl-C is quick.
  std::function<void()> poll;

  /// Returns a session for one stage of the work, whose progress is reported from `from` to `to`.
  Session part(double from, double to) const {
    return {workspace, workers,
            [outer = advance, from, to](double share) { outer(from + share * (to - from)); }, poll};
  }
};

}  // namespace bulkmetrics::host
