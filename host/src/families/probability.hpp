// What the calibration error shares with the reliability curve.
#pragma once

#include "families/family.hpp"

namespace bulkmetrics::host {

/// The rows of each slice by probability bin; for a multiclass task, that of the top class.
class ProbabilityBins {
 public:
  ProbabilityBins(Design& design, ModelData& model, i32 bins);

  /// Each cell holds the bin's weight, its expected positives and its observed ones.
  SumTable tally(Range slices, const Resampling& resampling) const;

 private:
  Design& design_;
  Array<double> top_probability_;
  Array<u8> correct_;
  Terms terms_;
  Grouping grouping_;
};

}  // namespace bulkmetrics::host
