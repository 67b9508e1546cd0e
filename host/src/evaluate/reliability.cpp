#include "evaluate/reliability.hpp"

#include <algorithm>

#include "evaluate/interval_method.hpp"
#include "kernels/metrics/probability.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

SumQuery bins_to_draw(const SlicingJob& job) {
  const Metric* asked = job.plan.find<kernels::CalibrationError>();
  if (asked == nullptr) asked = job.plan.find<kernels::AdaptiveCalibrationError>();
  const Task task = job.data.task;
  return sum_query_of(
      asked != nullptr ? *asked : parse_metric(has_positive_class(task) ? "ace" : "ece"), task);
}

/// The standard error of each bin's observed share in the whole data.
std::vector<double> errors_of_bins(const EvaluatorContext& context, const RowSums& sums, i64 bins) {
  const CondenseRule rule = context.condense_rule();
  const Range whole{0, 1};
  const Resampling resampling = context.design.resampling(whole);
  const SumTable table = (all(rule.into_buckets(whole, bins))
                              ? resample_buckets(context.design.data.backend(),
                                                 sums(whole, Resampling::by_bucket(rule.buckets())),
                                                 resampling.of(rule.buckets()))
                              : sums(whole, resampling))
                             .to_host();
  std::vector<double> errors;
  for (i64 bin = 0; bin < bins; ++bin) {
    std::vector<double> shares;
    for (i64 lane = 0; lane < table.resamples; ++lane) {
      const auto own = kernels::named<kernels::CalibrationBin>(table.at(0, bin, lane));
      shares.push_back(own.observed / own.weight);
    }
    errors.push_back(replicates_of(shares).std_error());
  }
  return errors;
}

}  // namespace

void add_reliability(const SlicingJob& job, i32 model, const Bootstrap& settings, Report& report) {
  // Plain rows have Wilson's limits, with half a row to spare as a bin may expect no positive.
  // Any others need resamples, which only the whole data is given.
  const bool is_plain = !job.data.weights && !job.design.clusters;
  const bool is_resampled = !is_plain && job.design.slicing.is_whole() && settings.resamples > 0;
  SamplingDesign design(job.data, job.design.slicing,
                        is_resampled ? settings : Bootstrap{.resamples = 0}, true);
  const EvaluatorContext context{job.aggregator,         design, job.sample_sizes,
                                 job.data.models[model], {},     job.workers,
                                 report.warnings};
  const RowSums sums = context.sum(bins_to_draw(job));
  const SumTable table = sums({0, design.slicing.size}, {}).to_host();
  const std::vector<double> errors =
      is_resampled ? errors_of_bins(context, sums, table.width) : std::vector<double>();
  const SampleSize& all = job.sample_sizes.total(0);
  const double critical =
      critical_t(settings.confidence, degrees_of_freedom(job.sample_sizes.all_clusters(0)));
  for (i64 slice = 0; slice < design.slicing.size; ++slice) {
    Reliability& curve = report.reliability.emplace_back();
    curve.model = model;
    curve.slice = static_cast<i32>(job.first_slice + slice);
    for (i64 bin = 0; bin < table.width; ++bin) {
      const auto [weight, expected, observed, unused] = table.at(slice, bin, 0).of;
      if (weight <= 0) continue;
      const double share = std::min(observed / weight, 1.0);
      Limits limits;
      if (is_plain && has_intervals(job.design.bootstrap))
        limits = {wilson(std::max(share - 0.5 / weight, 0.0), weight, settings.confidence).low,
                  wilson(std::min(share + 0.5 / weight, 1.0), weight, settings.confidence).high};
      if (is_resampled && !std::isnan(errors[bin]))
        limits = score_limits(share, errors[bin], std::min(all.squares / all.weight / weight, 1.0),
                              critical);
      curve.predicted.push_back(expected / weight);
      curve.observed.push_back(share);
      curve.weight.push_back(design.unscale(weight));
      curve.low.push_back(limits.low);
      curve.high.push_back(limits.high);
    }
  }
}

}  // namespace bulkmetrics::host
