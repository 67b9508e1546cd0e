// Mixes the resamples of condensed rows with those of all rows, record by record.
#pragma once

#include "evaluate/result_batch.hpp"

namespace bulkmetrics::host {

/// A record is condensed only if that can be done for every model, so that the models stay paired.
/// An evaluator is null for a model that needs none.
Flags records_to_condense(const ResultBatch& batch,
                          std::span<const std::unique_ptr<MetricEvaluator>> evaluators);

/// Resamples all rows only where a record that is not condensed needs them. `batches` has one for
/// each metric, and must outlive the result.
ResampledValues resample(MetricEvaluator& evaluator, std::span<const ResultBatch> batches,
                         const Resampling& resampling);

}  // namespace bulkmetrics::host
