// Ranks the models by each metric on the whole data, with the range of ranks that each could hold.
#pragma once

#include "evaluate/intervals.hpp"

namespace bulkmetrics::host {

/// Every pair of models is tested, so the work grows with the square of their number.
constexpr i64 kMaxRankedModels = 1000;

/// Adds the entries by the batch's first estimand. `variations` has one entry for each model.
void rank_models(const ResultBatch& batch, std::span<const Variation> variations);

/// Puts the entries in the order of the metrics, since passes over the rows run in another.
void sort_leaderboard(Report& report);

}  // namespace bulkmetrics::host
