// Chooses a result's interval method. The rules come from bench/coverage_study.py, and
// docs/intervals.md shows them as a table.
#pragma once

#include "evaluate/evidence.hpp"

namespace bulkmetrics::host {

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

/// Whether resamples understate the tails. `events` counts the rows of a proportion's rarer
/// outcome, or those on which two models differ.
bool needs_widening(const Evidence& evidence, double events, bool is_difference);

/// Those of Student's t, or infinity where the normal law is close enough.
double degrees_of_freedom(const Evidence& evidence);
/// The same for widening a result's interval, in which the resamples already allow for some of
/// that.
double degrees_of_freedom_to_widen(const Evidence& evidence);

/// Whether there is enough data for a p-value.
bool can_be_tested(const Metric& metric, const Evidence& evidence);

}  // namespace bulkmetrics::host
