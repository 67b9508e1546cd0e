// Chooses a result's interval method. The rules come from bench/coverage/study.py, and
// docs/intervals.md shows them as a table.
#pragma once

#include "evaluate/evidence.hpp"

namespace bulkmetrics::host {

/// With fewer effective rows or clusters there is no p-value.
constexpr double kMinUnitsToTest = 5;

/// BCa's acceleration is a sixth of a mean's skewness. Past this value intervals are too narrow,
/// since other samples of the same size often miss the outliers altogether.
constexpr double kOutlierAcceleration = 0.05;

/// The acceleration from which a mean of so many units is skewed by outliers. Skewed rows alone are
/// a sign of them, even if the sample holds none that is large.
double outlier_bound(double units);

/// Whether the interval of this metric is DeLong's, which needs no resamples.
bool takes_delong(const Bootstrap& settings, const Metric& metric);

/// The method of the limits that come straight from the counts or the resamples. One that was asked
/// for is used where it applies, and the other metrics get the automatic choice.
Interval basic_interval(const Bootstrap& settings, const Metric& metric, const Evidence& evidence);

/// Whether the metric's interval and test are chosen here, and were not asked for by name.
bool is_automatic(const Bootstrap& settings, const Metric& metric);

/// The bias of a value lies between these multiples of the bias that its resamples show.
struct BiasFactors {
  double least = 0;
  double most = 0;
};

/// Both factors are 0 for a statistic whose bias is small beside its noise.
BiasFactors bias_factors(const Metric& metric, const Evidence& evidence, bool is_difference);

/// Whether the data is so small or uneven that resamples understate the tails of any statistic.
bool needs_widening(const Evidence& evidence, bool is_difference);

/// The degrees of freedom for the t quantile of a mean of so many units. They are infinite where
/// the normal law is close.
double degrees_of_freedom(double units);
/// The degrees of freedom of a standard error, part of which may come from training runs.
double degrees_of_freedom(const Evidence& evidence, double units, double std_error,
                          double confidence);

/// Whether an effective number of rows or clusters is nearer to one than to two.
bool is_one_unit(double units);

/// It is null if the data can show a limit.
const char* reason_for_no_limits(const Metric& metric, const Evidence& evidence);

bool has_few_units(const Evidence& evidence);

/// Whether there is enough data for a p-value.
bool can_be_tested(const Metric& metric, const Evidence& evidence);

}  // namespace bulkmetrics::host
