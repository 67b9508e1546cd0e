// Intervals and tests from counts or standard errors.
#pragma once

#include <span>
#include <vector>

#include "core/base.hpp"
#include "kernels/common/replicates.hpp"

namespace bulkmetrics::host {

using kernels::critical_z;
using kernels::Limits;
using kernels::normal_cdf;
using kernels::normal_quantile;

/// The value that chi-square exceeds with this probability, by the Wilson-Hilferty approximation.
double chi_square_quantile(double probability, double freedom);

/// The values must outlive the result.
inline kernels::Replicates<> replicates_of(const std::vector<double>& values) {
  return {values.data(), std::ssize(values)};
}

Limits wilson(double proportion, double trials, double confidence);
/// Wilson's interval for any proportion. It has this standard error at its value, and elsewhere a
/// variance that changes as that of a binomial in which one trial moves it by `step`.
Limits score_limits(double proportion, double std_error, double step, double critical);
Limits normal_limits(double estimate, double std_error, double confidence);

Limits student_limits(double estimate, double std_error, double freedom, double confidence);

/// These two convert between Student's t and the normal deviate with the same tail, by Gaver and
/// Kafadar's approximation. It is close from 3 degrees of freedom on, and fast.
double critical_t(double confidence, double freedom);
double normal_deviate_of(double t, double freedom);

/// The critical z for all pairwise differences of so many normal estimates together, which is
/// Tukey's studentised range over the root of 2.
double critical_z_of_pairs(double confidence, i64 estimates);

/// The normal deviate for a binomial proportion that exceeds its `chance` by `gap`.
double binomial_deviate(double gap, double chance, double trials);
/// The normal deviate for a standardised value of a gamma law with this skewness.
double gamma_deviate(double value, double skewness);

/// Returns the two-sided p-value, from Student's t if `freedom` is finite. With a standard error of
/// 0, a difference of 0 gives 1 and any other gives NaN.
double p_value_of(double difference, double std_error, double freedom = kInfinity);

/// Applies Holm's adjustment. NaNs stay NaN and do not count as tests.
std::vector<double> holm(std::span<const double> p_values);

}  // namespace bulkmetrics::host
