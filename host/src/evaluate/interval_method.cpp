#include "evaluate/interval_method.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/metrics/ranking.hpp"

namespace bulkmetrics::host {
namespace {

constexpr double kSmallData = 2000;  // BCa is used below this many rows of a class, or clusters.
constexpr double kFewUnits = 200;
constexpr double kFewEvents = 15;
constexpr double kMinUnitsToTest = 5;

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
  if (metric.statistic.kind == Kind::Chosen) return Interval::Percentile;
  if (!is_automatic(settings, metric)) return settings.interval;
  if (evidence.is_binomial && (settings.interval == Interval::Wilson || settings.resamples > 0))
    return Interval::Wilson;
  return evidence.smallest < kSmallData ? Interval::Bca : Interval::Percentile;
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
      return {};
  }
  __builtin_unreachable();
}

bool needs_widening(const Evidence& evidence, double events, bool is_difference) {
  return evidence.is_uneven || events < kFewEvents ||
         (evidence.smallest < kSmallData &&
          (is_difference || !evidence.is_plain || evidence.is_mean_of_many));
}

double degrees_of_freedom(const Evidence& evidence) {
  return evidence.units() < kFewUnits ? std::max(evidence.units(), 4.0) - 1 : kInfinity;
}

double degrees_of_freedom_to_widen(const Evidence& evidence) {
  if (evidence.is_plain) return kInfinity;  // The step allows for few rows.
  return degrees_of_freedom(evidence) * (evidence.is_uneven ? 1 : 2);
}

bool can_be_tested(const Metric& metric, const Evidence& evidence) {
  return evidence.units() >=
         (metric.statistic.kind == Kind::Distance ? kFewUnits : kMinUnitsToTest);
}

}  // namespace bulkmetrics::host
