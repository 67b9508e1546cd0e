// Intervals and tests from resampled values or standard errors.
#pragma once

#include <span>
#include <vector>

#include "base.hpp"

namespace bulkmetrics::host {

struct Limits {
  double low = kNaN;
  double high = kNaN;
};

double normal_cdf(double z);
double normal_quantile(double probability);
/// What a normal deviate stays within, either way, with this probability.
double critical_z(double confidence);
/// What chi-square exceeds with this probability, by Wilson and Hilferty's approximation.
double chi_square_quantile(double probability, double freedom);

/// The defined values among the resamples, or the folds, of one number.
class Resampled {
 public:
  explicit Resampled(std::vector<double> values);

  i64 size() const { return std::ssize(values_); }
  double mean() const;
  /// Their standard deviation, which divides by size - 1.
  double std_error() const;
  Limits percentile(double confidence);
  /// Efron's bias-corrected and accelerated limits; none if all resamples lie on one side of
  /// `estimate`, or the acceleration is too large for the confidence level.
  std::optional<Limits> bca(double confidence, double estimate, double acceleration);

 private:
  /// With linear interpolation between neighbours, as in NumPy.
  double quantile(double probability);

  std::vector<double> values_;
};

/// BCa's acceleration from the values with one group of units left out each.
double acceleration_of(std::vector<double> jackknife);

Limits wilson(double proportion, double trials, double confidence);
Limits normal_limits(double estimate, double std_error, double confidence);

Limits student_limits(double estimate, double std_error, double freedom, double confidence);

/// Two-sided, by Student's t if `freedom` is finite. A difference of 0 with no spread gives 1; any
/// other with no spread has no p-value.
double p_value_of(double difference, double std_error, double freedom = kInfinity);

/// Holm's adjustment. NaNs stay and do not count as tests.
std::vector<double> holm(std::span<const double> p_values);

}  // namespace bulkmetrics::host
