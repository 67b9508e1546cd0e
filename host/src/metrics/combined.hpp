// Evaluators that join the resamples of several sources of variation. Each source moves a value
// independently, so their deviations add up, and all that reads resamples allows for them all.
#pragma once

#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

using Evaluators = std::vector<std::unique_ptr<MetricEvaluator>>;

/// The mean over a model's training runs. Its resamples vary with the rows and with the runs.
std::unique_ptr<MetricEvaluator> make_mean_over_runs(Evaluators runs, SamplingDesign& design,
                                                     const ModelData& model);

/// Adds to each resample of the clusters how far a resample of the blocks of time moves the value.
/// What varies from row to row is in both, so this errs on the wide side.
std::unique_ptr<MetricEvaluator> make_two_way(std::unique_ptr<MetricEvaluator> by_cluster,
                                              std::unique_ptr<MetricEvaluator> by_time,
                                              SamplingDesign& time_design);

}  // namespace bulkmetrics::host
