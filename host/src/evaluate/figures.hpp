// Adds the figures of one slicing to a report: confusion matrices, curves, bands and residuals.
#pragma once

#include "evaluate/slicing_job.hpp"

namespace bulkmetrics::host {

void add_figures(const SlicingJob& job, const Options& options, Report& report);

}  // namespace bulkmetrics::host
