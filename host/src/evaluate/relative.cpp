#include "evaluate/relative.hpp"

#include <algorithm>
#include <cmath>

#include "stats/statistics.hpp"

namespace bulkmetrics::host {

/// Fieller's limits are the shares r for which the difference less r baselines could be 0. Each
/// side takes the critical value that the difference's own limit implies, so the two intervals
/// always agree about 0.
void set_relative(double own_error, double baseline, double baseline_error,
                  Comparison& comparison) {
  const double size = std::abs(baseline);
  if (!(size > 0)) return;
  const double difference = comparison.value;
  const double variance = square(comparison.std_error);
  const double most = comparison.std_error * baseline_error;
  const double covariance =
      std::copysign(1.0, baseline) *
      std::min(std::max((square(own_error) - square(baseline_error) - variance) / 2, -most), most);
  const auto limit = [&](double of_difference, double side) {
    const double critical = square(of_difference - difference) / variance;
    if (!std::isfinite(critical * covariance)) return of_difference / size;
    const double curvature = square(size) - critical * square(baseline_error);
    if (curvature <= 0) return side * kInfinity;  // The baseline itself could be 0.
    const double slope = difference * size - critical * covariance;
    const double constant = square(difference) - critical * variance;
    return (slope + side * std::sqrt(std::max(square(slope) - curvature * constant, 0.0))) /
           curvature;
  };
  comparison.relative = difference / size;
  comparison.relative_low = limit(comparison.low, -1);
  comparison.relative_high = limit(comparison.high, 1);
}

void set_relative_changes(const Plan& plan, Report& report) {
  for (Comparison& each : report.comparisons) {
    const auto result_of = [&](i32 model) -> const Result& {
      return report.results[each.slice * plan.results.size + plan.results.of[model][each.quantity]];
    };
    const Result& baseline = result_of(each.baseline);
    set_relative(result_of(each.model).std_error, baseline.value, baseline.std_error, each);
  }
}

}  // namespace bulkmetrics::host
