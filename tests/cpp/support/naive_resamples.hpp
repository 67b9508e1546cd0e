// Statistics of resampled values as a textbook gives them, to check the engine's against.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace bulkmetrics::test {

class NaiveResamples {
 public:
  struct Limits {
    double low;
    double high;
  };

  explicit NaiveResamples(const std::vector<double>& values) {
    std::copy_if(values.begin(), values.end(), std::back_inserter(sorted_),
                 [](double value) { return !std::isnan(value); });
    std::sort(sorted_.begin(), sorted_.end());
  }

  double size() const { return static_cast<double>(sorted_.size()); }
  double std_error() const { return static_cast<double>(std::sqrt(moment(2) / (size() - 1))); }
  /// If these are the values with one unit left out each.
  double acceleration() const {
    return static_cast<double>(-moment(3) / (6 * std::pow(moment(2), 1.5L)));
  }

  Limits percentile(double confidence) const {
    return {quantile((1 - confidence) / 2), quantile((1 + confidence) / 2)};
  }

  Limits bca(double confidence, double estimate, double acceleration) const {
    double below = 0;
    for (const double value : sorted_)
      below += std::abs(value - estimate) < 1e-13 ? 0.5 : value < estimate;
    const double bias = deviate(below / size());
    const auto limit = [&](double level) {
      const double shifted = bias + deviate(level);
      return quantile(cdf(bias + shifted / (1 - acceleration * shifted)));
    };
    return {limit((1 - confidence) / 2), limit((1 + confidence) / 2)};
  }

 private:
  static double cdf(double z) { return (1 + std::erf(z / std::sqrt(2))) / 2; }

  static double deviate(double probability) {
    double z = 0;
    for (int halvings = 0; halvings < 60; ++halvings)
      z += std::ldexp(cdf(z) < probability ? 4 : -4, -halvings);
    return z;
  }

  long double moment(int power) const {
    const long double mean = std::accumulate(sorted_.begin(), sorted_.end(), 0.0L) / size();
    long double sum = 0;
    for (const double value : sorted_) sum += std::pow(value - mean, power);
    return sum;
  }

  double quantile(double level) const {
    const double place = level * (size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(sorted_[below], sorted_[std::min(below + 1, sorted_.size() - 1)],
                     place - std::floor(place));
  }

  std::vector<double> sorted_;
};

}  // namespace bulkmetrics::test
