// Gives each row a loss: the value of a metric on that row alone, turned so that more is worse.
#pragma once

#include "metrics/metric.hpp"
#include "prepare/data.hpp"

namespace bulkmetrics::host {

/// Names the first of the metrics that is a mean over rows, or else the task's usual one.
std::string searched_metric(const Problem& problem, const Options& options);

/// A row that the metric does not count, such as a negative in a recall, gets NaN. With a baseline,
/// the loss is the model's less the baseline's.
Array<double> row_losses(PreparedData& data, const Metric& metric, ModelData& model,
                         ModelData* baseline);

}  // namespace bulkmetrics::host
