#include "stats/block_length.hpp"

#include <algorithm>
#include <cmath>

#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

constexpr std::size_t kMinSteps = 16;
/// A shorter series cannot show that it has no memory, and is taken to have one of so many steps.
constexpr std::size_t kShortSeries = 80;
constexpr double kAssumedLength = 7;

/// Twice the length that estimates the variance of an AR(1) series best, by Carlstein's formula.
/// Longer blocks miss less of the variance, and Student's t allows for there being fewer.
double plug_in_length(double correlation, double steps) {
  return 2 * std::cbrt(std::pow(2 * correlation / (1 - correlation * correlation), 2) * steps);
}

/// The number of steps that carry the series' variance. Those of a slice may be few of them all.
double effective_steps(const std::vector<double>& series) {
  const double mean = replicates_of(series).mean();
  double squares = 0;
  double fourths = 0;
  for (const double value : series) {
    const double square = std::isnan(value) ? 0 : (value - mean) * (value - mean);
    squares += square;
    fourths += square * square;
  }
  return std::fmin(3 * squares * squares / fourths, static_cast<double>(series.size()));
}

}  // namespace

double autocorrelation(const std::vector<double>& series, std::size_t lag) {
  const double mean = replicates_of(series).mean();
  const auto deviation = [&](std::size_t step) {
    return std::isnan(series[step]) ? 0 : series[step] - mean;
  };
  double products = 0;
  double squares = 0;
  for (std::size_t step = 0; step < series.size(); ++step) {
    squares += deviation(step) * deviation(step);
    if (step >= lag) products += deviation(step) * deviation(step - lag);
  }
  // A constant series still varies by rounding, and that must not decide anything.
  return squares > 1e-24 * mean * mean * static_cast<double>(series.size()) ? products / squares
                                                                            : 0;
}

double block_length(std::vector<double> series, double examined) {
  // Noise from step to step hides a slow drift, which shows once neighbours are averaged. Several
  // scales are tried, so the coarser ones need stronger evidence.
  double length = series.size() < kShortSeries ? kAssumedLength : 1;
  for (double scale = 1; series.size() >= kMinSteps; scale *= 2) {
    const auto steps = static_cast<double>(series.size());
    const double correlation = autocorrelation(series, 1);
    const double errors = std::sqrt((scale == 1 ? 2.25 : 9) + 2 * std::log(examined));
    if (correlation > errors / std::sqrt(effective_steps(series)))
      length = std::max(length, scale * plug_in_length(correlation, steps));
    for (std::size_t step = 0; step < series.size() / 2; ++step)
      series[step] = series[2 * step] + series[2 * step + 1];
    series.resize(series.size() / 2);
  }
  return length;
}

}  // namespace bulkmetrics::host
