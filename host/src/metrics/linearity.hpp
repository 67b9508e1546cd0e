// Judges from the data whether influences describe a ranking metric's resamples well enough.
#pragma once

#include "core/base.hpp"

namespace bulkmetrics::host {

/// The effective numbers of units behind one segment of a ranking.
struct SegmentSizes {
  double positives;
  double negatives;
  double clusters;  // It is infinite if rows are resampled.
};

/// Estimates what a linear approximation leaves out of a metric's resamples. For an average over
/// classes, add up those of the classes.
class Nonlinearity {
 public:
  Nonlinearity() = default;
  Nonlinearity(const kernels::InfluenceSpread& spread, const kernels::StepMetric& metric,
               const SegmentSizes& sizes, double weight);

  void add(const Nonlinearity& other);
  /// Whether it would move the limits of a 95% interval by a small share of a standard error.
  bool is_negligible() const;

 private:
  double variance_ = 0;
  double curvature_ = 0;
  double bias_ = 0;
};

}  // namespace bulkmetrics::host
