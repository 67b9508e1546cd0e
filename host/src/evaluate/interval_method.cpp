#include "evaluate/interval_method.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/metrics/ranking.hpp"

namespace bulkmetrics::host {
namespace {

constexpr double kSmallData = 2000;  // BCa is used below this many rows of a class, or clusters.
constexpr double kFewUnits = 200;
/// One unit has none. This many stand for that, as they stretch an interval over its whole range.
constexpr double kLeastFreedom = 0.1;

}  // namespace

double outlier_bound(double units) {
  constexpr double kRowSkewness = 5;  // That of squared normal errors is 2.8.
  constexpr double kHarmless = 0.018;
  return std::clamp(kRowSkewness / (6 * std::sqrt(units)), kHarmless, kOutlierAcceleration);
}

bool takes_delong(const Bootstrap& settings, const Metric& metric) {
  return settings.interval == Interval::DeLong && metric.is<kernels::RocAuc>();
}

bool is_automatic(const Bootstrap& settings, const Metric& metric) {
  return settings.interval != Interval::Percentile && settings.interval != Interval::Bca &&
         !takes_delong(settings, metric) && metric.statistic.kind != Kind::Chosen;
}

Interval basic_interval(const Bootstrap& settings, const Metric& metric, const Evidence& evidence) {
  if (takes_delong(settings, metric)) return Interval::DeLong;
  if (metric.statistic.kind == Kind::Chosen || metric.statistic.kind == Kind::Quantile)
    return Interval::Percentile;
  if (!is_automatic(settings, metric)) return settings.interval;
  if (evidence.is_binomial && (settings.interval == Interval::Wilson || settings.resamples > 0))
    return Interval::Wilson;
  return is_below(evidence.smallest, kSmallData) ? Interval::Bca : Interval::Percentile;
}

BiasFactors bias_factors(const Metric& metric, const Evidence& evidence, bool is_difference) {
  switch (metric.statistic.kind) {
    case Kind::Distance:
      return {0, 3.3};
    case Kind::Maximum:
      if (evidence.is_mean_of_many) return {0.8, 2.8};
      return {is_difference ? 0 : 0.5, 1.7};
    case Kind::Proportion:
    case Kind::Smooth:
      if (!evidence.is_mean_of_many || metric.is<kernels::RocAuc>() ||
          metric.is<kernels::OneVsOneAuc>())
        return {};
      // Repeating a row near the top of a ranking flatters it less than its presence did.
      return metric.info->step ? BiasFactors{0.4, 2.3} : BiasFactors{0.8, 1.25};
    case Kind::Mean:
    case Kind::Chosen:
    case Kind::Quantile:
      return {};
  }
  __builtin_unreachable();
}

bool needs_widening(const Evidence& evidence, bool is_difference) {
  return evidence.is_uneven || evidence.run_freedom < kInfinity ||
         (is_below(evidence.smallest, kSmallData) &&
          (is_difference || !evidence.is_plain || evidence.is_mean_of_many));
}

double degrees_of_freedom(double units) {
  return is_below(units, kFewUnits) ? std::max(units - 1, kLeastFreedom) : kInfinity;
}

double degrees_of_freedom(const Evidence& evidence, double units, double std_error,
                          double confidence) {
  const double of_rows = degrees_of_freedom(units);
  if (!(evidence.run_variance > 0)) return of_rows;
  // Each part of the variance gets its own critical value. Pooling their degrees of freedom instead
  // falls short with two or three runs.
  const double share = std::min(evidence.run_variance / (std_error * std_error), 1.0);
  const double critical =
      std::sqrt(share * std::pow(critical_t(confidence, evidence.run_freedom), 2) +
                (1 - share) * std::pow(critical_t(confidence, of_rows), 2));
  return freedom_of_critical(confidence, critical);
}

bool is_one_unit(double units) { return is_below(units, 1.5); }

const char* reason_for_no_limits(const Metric& metric, const Evidence& evidence) {
  if (metric.statistic.kind == Kind::Quantile && is_below(evidence.rows, kMinUnitsToTest))
    return "too few rows lie beyond the quantile to give it limits";
  const bool is_bounded = metric.info->range.max - metric.info->range.min < kInfinity;
  if (is_one_unit(is_bounded ? evidence.in_slice : std::min(evidence.in_slice, evidence.units()))) {
    return is_one_unit(evidence.rows) ? "a single row or group cannot show how far the value varies"
                                      : "a single cluster cannot show how far the value varies";
  }
  if (metric.info->pass == Pass::ErrorQuantiles && is_below(evidence.units(), kMinUnitsToTest))
    return "a quantile of so few values has no limits";
  return nullptr;
}

bool has_few_units(const Evidence& evidence) { return is_below(evidence.units(), kFewUnits); }

bool can_be_tested(const Metric& metric, const Evidence& evidence) {
  return !is_below(evidence.units(),
                   metric.statistic.kind == Kind::Distance ? kFewUnits : kMinUnitsToTest);
}

}  // namespace bulkmetrics::host
