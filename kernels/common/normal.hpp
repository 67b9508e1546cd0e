// The standard normal distribution.
#pragma once

#include <cmath>
#include <numbers>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

BM_INLINE double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

BM_INLINE double normal_quantile(double probability) {
  const double tail = min(probability, 1 - probability);
  // Newton's method on the logarithm of the distribution function. That is concave, so the steps
  // rise to the root from a start below it.
  double z = -std::sqrt(-2 * std::log(tail));
  for (double step = 1; step > 1e-9; z += step) {
    const double below = normal_cdf(z);
    const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    step = std::log(tail / below) * below / density;
  }
  return probability > 0.5 ? -z : z;
}

/// What a normal deviate stays within, either way, with this probability.
inline double critical_z(double confidence) { return -normal_quantile((1 - confidence) / 2); }

}  // namespace bulkmetrics::kernels
