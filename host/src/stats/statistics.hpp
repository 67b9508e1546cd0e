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

inline double square(double number) { return number * number; }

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

/// The two-sided critical value of Student's t, and the degrees of freedom that have a given one.
double critical_t(double confidence, double freedom);
double freedom_of_critical(double confidence, double critical);
/// The normal deviate with the same tail as this value of Student's t.
double normal_deviate_of(double t, double freedom);

/// How far a limit lies from an estimate whose variance grows by `step` for each unit that it
/// moves, as it does if rows of that size are what moves it.
double reach_with_step(double std_error, double step, double critical);

/// The one-sided p-value of Fisher's exact test, with half the chance of just so many hits.
double hypergeometric_mid_p(double hits, double draws, double all_hits, double all);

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
