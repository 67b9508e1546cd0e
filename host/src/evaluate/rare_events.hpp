// Where positives are rare, a threshold of 0.5 says little, and the probabilities are judged in its
// place.
#pragma once

#include "evaluate/plan.hpp"

namespace bulkmetrics::host {

/// A calibration ratio counts as off from this share on.
constexpr double kMaterialMiscalibration = 0.05;
/// Positives are rare below this share of the weight.
constexpr double kRareShare = 0.1;

bool asks_for_defaults(const Options& options);

/// Sets `data.rare_share` if some model has probabilities, and positives are rare or that model
/// predicts none.
void note_rarity(Aggregator& aggregator, PreparedData& data);

/// Adds a finding for each model whose probabilities are clearly off, in all rows or in some
/// slices.
void find_miscalibration(const PreparedData& data, const Plan& plan, double confidence,
                         Report& report);

}  // namespace bulkmetrics::host
