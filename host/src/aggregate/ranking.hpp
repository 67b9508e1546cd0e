// Builds the rankings behind ranking metrics, curves, bands, DeLong's variance and group AUC.
#pragma once

#include "aggregate/aggregator.hpp"

namespace bulkmetrics::host {

/// Describes the size and segments of a ranking, without pointing at any data.
kernels::Items items_like(const SamplingDesign& design, kernels::Layout layout);

/// Whether the design's resamples merge the rows that no ranking metric can tell apart.
bool collapses(const SamplingDesign& design);

/// The number of units that a ranking's integer sums must be sized for, allowing for resampling.
i64 max_draws(i64 units, bool clustered);

/// Builds the request that ranks the model's scores for the design's resamples. If the weight
/// depends only on the class, the ranking is unweighted, and the caller applies `negative_weight`,
/// which is the weight of a negative relative to a positive.
kernels::RankRequest rank_request(SamplingDesign& design, ModelData& model, kernels::Layout layout);

double negative_weight(const SamplingDesign& design);

std::shared_ptr<RankedScores> rank_in_memory(SamplingDesign& design, ModelData& model,
                                             kernels::Layout layout, RankingUse use);

}  // namespace bulkmetrics::host
