// Chooses a result's interval method. The rules come from simulations of the intervals' coverage.
#pragma once

#include "kernels/metrics/ranking.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics::host {

/// Below this many effective rows in a class, or clusters, `Interval::Auto` takes BCa.
constexpr double kSmallData = 2000;

/// BCa's acceleration is a sixth of a mean's skewness. Past this value intervals are too narrow,
/// since other samples of the same size often miss the outliers altogether.
constexpr double kOutlierAcceleration = 0.05;

/// `sample_size` is the effective number of rows, clusters or groups behind the result.
/// `is_binomial` says that the result is a proportion of independent rows of equal weight. A method
/// that was asked for is used where it applies, and the other metrics get the automatic choice.
inline Interval choose_interval(const Bootstrap& settings, const Metric& metric, double sample_size,
                                bool is_binomial = false) {
  const Interval asked = settings.interval;
  if (asked == Interval::DeLong && metric.is<kernels::RocAuc>()) return Interval::DeLong;
  if (asked == Interval::Percentile || metric.is(kPercentile)) return Interval::Percentile;
  if (asked == Interval::Bca) return Interval::Bca;
  if (is_binomial && metric.is(kProportion) &&
      (asked == Interval::Wilson || settings.resamples > 0))
    return Interval::Wilson;
  return sample_size < kSmallData ? Interval::Bca : Interval::Percentile;
}

}  // namespace bulkmetrics::host
