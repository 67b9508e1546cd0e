#pragma once

#include <functional>

#include "bulkmetrics/report.hpp"
#include "cpu/workers.hpp"
#include "problem.hpp"
#include "workspace.hpp"

namespace bulkmetrics::host {

/// One evaluation on one back end. `advance` is told the share of the work that is done.
Report evaluate(Workspace& workspace, kernels::Workers& workers, const Problem& problem,
                const Options& options, const std::function<void(double)>& advance);

}  // namespace bulkmetrics::host
