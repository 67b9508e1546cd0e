// Evaluates a formula: its parts by their own evaluators, and then its arithmetic on their values.
#pragma once

#include <span>
#include <string>

#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

/// Runs a formula's arithmetic on one value of each part. An undefined result has its reason.
Value compute_on_host(const Metric& formula, std::span<const Value> parts);

/// The value of a formula in each slice of a design without resamples, or NaN.
Array<double> values_by_slice(Aggregator& aggregator, SamplingDesign& design, ModelData& model,
                              const std::string& text);

}  // namespace bulkmetrics::host
