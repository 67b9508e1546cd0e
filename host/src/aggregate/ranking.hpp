// What the ranking family shares with curves, bands, DeLong's variance and the AUC of groups.
#pragma once

#include "aggregate/aggregator.hpp"

namespace bulkmetrics::host {

/// The number and segments of a ranking's items, without their data.
kernels::Items items_like(const SamplingDesign& design, kernels::Layout layout);

/// Whether the design's resamples merge the rows that no ranking metric can tell apart.
bool collapses(const SamplingDesign& design);

/// For `RankRequest::total_units`.
i64 max_draws(i64 units, bool clustered);

/// A request that ranks the model's scores for the design's resamples.
///
/// With one weight a class the ranking is unweighted, and `negative_weight` makes up for it.
kernels::RankRequest rank_request(SamplingDesign& design, ModelData& model, kernels::Layout layout);

double negative_weight(const SamplingDesign& design);

std::shared_ptr<RankedScores> rank_in_memory(SamplingDesign& design, ModelData& model,
                                             kernels::Layout layout, RankingUse use);

}  // namespace bulkmetrics::host
