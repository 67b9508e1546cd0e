#include "stats/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace bulkmetrics::host {
namespace {

/// Near 0 degrees of freedom the critical value would overflow. This one proves no limit either.
constexpr double kLargestCritical = 1e9;

double log_beta(double a, double b) {
  int sign = 0;  // std::lgamma would write the sign to a global, which is not thread-safe.
  return lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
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
  // The number of terms needed grows as the square root of the larger parameter.
  double fraction = 1;
  for (int index = 60 + 10 * static_cast<int>(std::sqrt(a + b)); index > 0; --index)
    fraction = 1 + term(index) / fraction;
  return std::exp(a * std::log(x) + b * std::log(rest) - log_beta(a, b)) / (a * fraction);
}

/// The two-sided tail probability of Student's t.
double student_tails(double t, double freedom) {
  return incomplete_beta(freedom / (freedom + t * t), t * t / (freedom + t * t), freedom / 2, 0.5);
}

double student_density(double t, double freedom) {
  return std::exp(-(freedom + 1) / 2 * std::log1p(t * t / freedom) - log_beta(freedom / 2, 0.5)) /
         std::sqrt(freedom);
}

}  // namespace

double chi_square_quantile(double probability, double freedom) {
  if (freedom <= 0) return 0;
  const double variance = 2 / (9 * freedom);
  return freedom *
         std::pow(std::max(1 - variance - normal_quantile(probability) * std::sqrt(variance), 0.0),
                  3);
}

Limits wilson(double proportion, double trials, double confidence) {
  return score_limits(proportion, std::sqrt(proportion * (1 - proportion) / trials), 1 / trials,
                      critical_z(confidence));
}

Limits score_limits(double proportion, double std_error, double step, double critical) {
  const double pull = critical * critical * step;
  const double shift = pull * (0.5 - proportion);
  const double half = std::sqrt(shift * shift + (1 + pull) * std::pow(critical * std_error, 2));
  return {proportion == 0 ? 0 : proportion + (shift - half) / (1 + pull),
          proportion == 1 ? 1 : proportion + (shift + half) / (1 + pull)};
}

double critical_t(double confidence, double freedom) {
  if (freedom == kInfinity) return critical_z(confidence);
  thread_local std::array<double, 3> last{};  // Neighbouring results often ask for the same one.
  if (last[0] == confidence && last[1] == freedom) return last[2];
  // Newton's method, on logarithms because there the tail is nearly a straight line.
  double t = critical_z(confidence);
  while (t < kLargestCritical) {
    const double tails = student_tails(t, freedom);
    const double step =
        std::log(tails / (1 - confidence)) * tails / (2 * t * student_density(t, freedom));
    t *= std::exp(std::clamp(step, -1.0, 1.0));
    if (!(std::abs(step) > 1e-8)) break;  // The next step would be lost in rounding.
  }
  last = {confidence, freedom, std::min(t, kLargestCritical)};
  return last[2];
}

double freedom_of_critical(double confidence, double critical) {
  double low = 0;  // These two bound the inverse of the degrees of freedom.
  double high = 4;
  for (int step = 0; step < 48; ++step) {
    const double middle = (low + high) / 2;
    const bool is_normal = middle < 1e-4;
    (is_normal || student_tails(critical, 1 / middle) < 1 - confidence ? low : high) = middle;
  }
  return 1 / high;
}

double normal_deviate_of(double t, double freedom) {
  if (freedom == kInfinity || !std::isfinite(t)) return t;
  return std::copysign(normal_quantile(std::max(student_tails(t, freedom), 1e-300) / 2), t);
}

double reach_with_step(double std_error, double step, double critical) {
  const double shift = critical * critical * step / 2;
  return shift + std::hypot(shift, critical * std_error);
}

double hypergeometric_mid_p(double hits, double draws, double all_hits, double all) {
  const auto log_choose = [](double of, double some) {
    return -std::log1p(of) - log_beta(some + 1, of - some + 1);
  };
  double chance = std::exp(log_choose(all_hits, hits) + log_choose(all - all_hits, draws - hits) -
                           log_choose(all, draws));
  double tail = chance / 2;
  for (double seen = hits; chance > 1e-17 * tail; ++seen) {
    chance *=
        (all_hits - seen) * (draws - seen) / ((seen + 1) * (all - all_hits - draws + seen + 1));
    tail += chance;
  }
  return tail;
}

double critical_z_of_pairs(double confidence, i64 estimates) {
  const auto all = static_cast<double>(estimates);
  // This integrates over the lowest estimate the chance that all others lie within the range.
  const auto chance_within = [&](double range) {
    constexpr double kStep = 0.125;
    double sum = 0;
    for (int step = -64; step <= 64; ++step) {
      const double lowest = step * kStep;
      sum += std::exp(-lowest * lowest / 2) *
             std::pow(normal_cdf(lowest + range) - normal_cdf(lowest), all - 1);
    }
    return all * sum * kStep / std::sqrt(2 * std::numbers::pi);
  };
  double low = 0;
  double high = 16;
  for (int step = 0; step < 44; ++step) {
    const double middle = (low + high) / 2;
    (chance_within(middle) < confidence ? low : high) = middle;
  }
  return high / std::numbers::sqrt2;
}

double binomial_deviate(double gap, double chance, double trials) {
  // This is the signed root of the likelihood ratio, which stays accurate far into the tail.
  const double share = std::clamp(chance + gap, 0.0, 1.0);
  const auto term = [](double seen, double expected) {
    return seen > 0 ? seen * std::log(seen / expected) : 0;
  };
  const double divergence = term(share, chance) + term(1 - share, 1 - chance);
  return std::copysign(std::sqrt(2 * trials * std::max(divergence, 0.0)), gap);
}

double gamma_deviate(double value, double skewness) {
  if (!(skewness > 1e-6)) return value;
  // By Wilson and Hilferty, the cube root of a gamma variable is nearly normal.
  return 6 / skewness * (std::cbrt(1 + value * skewness / 2) - 1) + std::min(skewness / 6, 0.5);
}

Limits normal_limits(double estimate, double std_error, double confidence) {
  const double half = critical_z(confidence) * std_error;
  return {estimate - half, estimate + half};
}

Limits student_limits(double estimate, double std_error, double freedom, double confidence) {
  const double half = critical_t(confidence, freedom) * std_error;
  return {estimate - half, estimate + half};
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
