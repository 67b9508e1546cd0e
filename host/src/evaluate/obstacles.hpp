// Says why some data cannot give a metric.
#pragma once

#include <optional>
#include <string>

#include "metrics/metric.hpp"
#include "prepare/data.hpp"

namespace bulkmetrics::host {

struct Obstacle {
  std::string problem;  // It follows the metric's name.
  std::string advice;
};

bool has_zeros_and_ones(const PreparedData& data);

/// Returns the reason that the metric or one of its parts cannot be computed for the model, if
/// there is one.
std::optional<Obstacle> obstacle(const PreparedData& data, const ModelData& model,
                                 const Metric& metric);

}  // namespace bulkmetrics::host
