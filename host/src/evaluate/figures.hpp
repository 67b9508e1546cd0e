// The parts of a report that are more than one number: matrices, curves, bands and residuals.
#pragma once

#include "evaluate/slicing_job.hpp"

namespace bulkmetrics::host {

void add_figures(const SlicingJob& job, const Options& options, Report& report);

}  // namespace bulkmetrics::host
