#include "statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace bulkmetrics::host {
namespace {

void drop_undefined(std::vector<double>& values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
}

/// Shifting by the first value makes the mean of equal values exact.
double mean_of(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += value - values[0];
  return values[0] + sum / static_cast<double>(values.size());
}

/// The regularised incomplete beta function, by its continued fraction. `rest` is 1 - x.
double incomplete_beta(double x, double rest, double a, double b) {
  if (x <= 0) return 0;
  if (x > (a + 1) / (a + b + 2)) return 1 - incomplete_beta(rest, x, b, a);  // Converges faster.
  const auto term = [&](int index) {
    const double m = std::floor(index / 2.0);
    return x * (index % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m)) /
           ((a + index - 1) * (a + index));
  };
  // It needs a number of terms that grows as the root of the larger parameter.
  double fraction = 1;
  for (int index = 60 + 10 * static_cast<int>(std::sqrt(a + b)); index > 0; --index)
    fraction = 1 + term(index) / fraction;
  int sign = 0;  // std::lgamma would write it to a global.
  const double log_beta = lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
  return std::exp(a * std::log(x) + b * std::log(rest) - log_beta) / (a * fraction);
}

/// The chance that Student's t lies beyond this one, either way.
double student_tails(double t, double freedom) {
  return incomplete_beta(freedom / (freedom + t * t), t * t / (freedom + t * t), freedom / 2, 0.5);
}

}  // namespace

double critical_z(double confidence) { return -normal_quantile((1 - confidence) / 2); }

double chi_square_quantile(double probability, double freedom) {
  if (freedom <= 0) return 0;
  const double variance = 2 / (9 * freedom);
  return freedom *
         std::pow(std::max(1 - variance - normal_quantile(probability) * std::sqrt(variance), 0.0),
                  3);
}

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double normal_quantile(double probability) {
  if (probability > 0.5) return -normal_quantile(1 - probability);
  // Newton's method on the logarithm of the distribution function. That is concave, so the steps
  // rise to the root from a start below it.
  double z = -std::sqrt(-2 * std::log(probability));
  for (double step = 1; step > 1e-9; z += step) {
    const double below = normal_cdf(z);
    const double density = std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    step = std::log(probability / below) * below / density;
  }
  return z;
}

Resampled::Resampled(std::vector<double> values) : values_(std::move(values)) {
  drop_undefined(values_);
}

double Resampled::mean() const { return size() > 0 ? mean_of(values_) : kNaN; }

double Resampled::std_error() const {
  if (size() < 2) return kNaN;
  const double mean = mean_of(values_);
  double squares = 0;
  for (const double value : values_) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(size() - 1));
}

double Resampled::quantile(double probability) {
  const double place = probability * static_cast<double>(size() - 1);
  const auto below = values_.begin() + std::min(static_cast<i64>(place), size() - 2);
  std::nth_element(values_.begin(), below, values_.end());
  const double above = *std::min_element(below + 1, values_.end());
  const double step = place - static_cast<double>(below - values_.begin());
  // A threshold can be infinite, and nothing lies between it and its neighbour.
  if (std::isinf(above - *below) || std::isinf(above)) return step < 0.5 ? *below : above;
  return std::lerp(*below, above, step);
}

Limits Resampled::percentile(double confidence) {
  if (size() < 2) return {};
  return {quantile((1 - confidence) / 2), quantile((1 + confidence) / 2)};
}

std::optional<Limits> Resampled::bca(double confidence, double estimate, double acceleration) {
  if (size() < 2) return std::nullopt;
  // Ties count half. They are judged loosely, or rounding would decide them, and differently on
  // each back end.
  const double slack = 1e-9 * std_error();
  double below = 0;
  for (const double value : values_)
    below += std::abs(value - estimate) <= slack ? 0.5 : value < estimate ? 1 : 0;
  if (below == 0 || below == static_cast<double>(size())) return std::nullopt;

  const double bias = normal_quantile(below / static_cast<double>(size()));
  const double z = critical_z(confidence);
  if (std::max(acceleration * (bias + z), acceleration * (bias - z)) >= 1) return std::nullopt;
  const auto limit = [&](double shifted) {
    return quantile(normal_cdf(bias + shifted / (1 - acceleration * shifted)));
  };
  return Limits{limit(bias - z), limit(bias + z)};
}

double acceleration_of(std::vector<double> jackknife) {
  drop_undefined(jackknife);
  if (jackknife.empty()) return 0;
  const double mean = mean_of(jackknife);
  double largest = 0;
  for (const double value : jackknife) largest = std::max(largest, std::abs(mean - value));
  if (largest <= 1e-13 * std::abs(mean)) return 0;  // Rounding alone.
  double squares = 0;
  double cubes = 0;
  for (const double value : jackknife) {
    const double influence = (mean - value) / largest;
    squares += influence * influence;
    cubes += influence * influence * influence;
  }
  return cubes / (6 * squares * std::sqrt(squares));
}

Limits wilson(double proportion, double trials, double confidence) {
  const double z = critical_z(confidence);
  const double pull = z * z / trials;
  const double centre = (proportion + pull / 2) / (1 + pull);
  const double half = std::sqrt(pull * (proportion * (1 - proportion) + pull / 4)) / (1 + pull);
  return {proportion == 0 ? 0 : centre - half, proportion == 1 ? 1 : centre + half};
}

Limits normal_limits(double estimate, double std_error, double confidence) {
  const double half = critical_z(confidence) * std_error;
  return {estimate - half, estimate + half};
}

Limits student_limits(double estimate, double std_error, double freedom, double confidence) {
  // Bisection on the angle whose tangent is t, which bounds the search.
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 56; ++step) {
    const double middle = (low + high) / 2;
    (student_tails(std::tan(middle), freedom) > 1 - confidence ? low : high) = middle;
  }
  return {estimate - std::tan(high) * std_error, estimate + std::tan(high) * std_error};
}

double p_value_of(double difference, double std_error, double freedom) {
  if (std_error == 0) return difference == 0 ? 1 : kNaN;
  if (freedom < kInfinity) return student_tails(difference / std_error, freedom);
  return 2 * normal_cdf(-std::abs(difference) / std_error);
}

std::vector<double> holm(std::span<const double> p_values) {
  std::vector<std::size_t> order(p_values.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t test) { return std::isnan(p_values[test]); });
  std::sort(order.begin(), order.end(),
            [&](std::size_t a, std::size_t b) { return p_values[a] < p_values[b]; });
  std::vector<double> adjusted(p_values.size(), kNaN);
  double so_far = 0;
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    so_far = std::max(so_far, static_cast<double>(order.size() - rank) * p_values[order[rank]]);
    adjusted[order[rank]] = std::min(so_far, 1.0);
  }
  return adjusted;
}

}  // namespace bulkmetrics::host
