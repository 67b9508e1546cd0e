// Fills in one metric's results for a batch of slices: values, then intervals, then comparisons.
#pragma once

#include <span>

#include "evaluate/delong.hpp"
#include "evaluate/evidence.hpp"
#include "evaluate/result_batch.hpp"

namespace bulkmetrics::host {

/// One model's values in a batch of slices. Those that no metric needs are empty.
struct ModelValues {
  ObservedValues observed;
  ResampledValues bootstrap;
  ResampledValues jackknife;
  const DeLongErrors* delong = nullptr;
  /// If it is set, the values are no metric of the slice's rows, and this says what they rest on.
  std::function<Evidence(const Estimand&)> evidence{};
};

/// The first model is the baseline that the others are compared with.
void fill_results(const ResultBatch& batch, std::span<const ModelValues> models);
/// Sets the value that each result would have if all rows weighed the same.
void fill_unweighted(const ResultBatch& batch, i32 model, const ObservedValues& values);

}  // namespace bulkmetrics::host
