#pragma once

#include "evaluate/slicing_job.hpp"

namespace bulkmetrics::host {

/// Makes the evaluator of the estimand's pass over the rows.
std::unique_ptr<MetricEvaluator> make_evaluator(const Plan& plan, const Estimand& estimand,
                                                const EvaluatorContext& context);

/// Fills in the results and comparisons of one slicing. Each pass over the rows runs for all models
/// together, so that they share their resamples and their differences are paired.
void estimate(const SlicingJob& job, Report& report);

}  // namespace bulkmetrics::host
