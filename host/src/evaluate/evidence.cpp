#include "evaluate/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/metrics/means.hpp"
#include "kernels/metrics/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Among;

/// Weights or clusters are uneven if their effective number is below this share of all of them.
constexpr double kEvenWeights = 0.4;
constexpr double kEvenClusters = 0.75;

/// Rare errors may come several to a cluster, which data without any cannot show.
constexpr double kRowsThatErrTogether = 2.5;
/// If there are fewer errors than this for each cluster, most clusters have none. The few that fail
/// in most of their rows may then have been missed altogether.
constexpr double kRareErrorsPerCluster = 0.25;
/// So may they be among fewer clusters than these.
constexpr double kVeryFewClusters = 5;
constexpr double kShareOfFailingCluster = 0.7;

/// `label` is the class that is positive, or -1 if there is none.
SampleSize rows_among(const SampleSizes& sizes, i64 slice, i64 label, Among among) {
  if (label < 0 || among == Among::All) return sizes.total(slice);
  return among == Among::Positives ? sizes.of_class(slice, label) : sizes.others(slice, label);
}

double clusters_among(const SampleSizes& sizes, i64 slice, i64 label, Among among) {
  const bool is_one_class =
      among == Among::Positives || (among == Among::Negatives && sizes.classes() == 2);
  if (label < 0 || !is_one_class) return sizes.all_clusters(slice);
  const double own = sizes.clusters_of_class(slice, among == Among::Positives ? label : 1 - label);
  return own > 0 ? own : sizes.all_clusters(slice);
}

/// The effective clusters that one value, or a mean over the classes, rests on.
double clusters_of(const SampleSizes& sizes, const Statistic& statistic, i64 slice, i64 label,
                   bool is_macro) {
  const auto of_class = [&](i64 positive) {
    return std::min(clusters_among(sizes, slice, positive, statistic.part),
                    clusters_among(sizes, slice, positive, statistic.rest));
  };
  if (!is_macro || sizes.all_clusters(slice) == kInfinity) return of_class(label);
  double classes = 0;
  double variance = 0;
  for (label = 0; label < sizes.classes(); ++label) {
    if (!(sizes.of_class(slice, label).weight > 0)) continue;
    ++classes;
    variance += 1 / of_class(label);
  }
  return std::fmin(classes * classes / variance, sizes.all_clusters(slice));
}

/// The weight of the row that a unit of weight typically belongs to.
double typical_weight(const SampleSize& size, const SampleSize& otherwise) {
  return size.weight > 0 ? size.squares / size.weight : otherwise.squares / otherwise.weight;
}

void measure_one_value(const SampleSizes& sizes, const Statistic& statistic, i64 slice, i64 label,
                       const Value& value, Evidence& evidence) {
  const SampleSize part = rows_among(sizes, slice, label, statistic.part);
  const SampleSize rest = rows_among(sizes, slice, label, statistic.rest);
  const bool is_low = is_below(value.number, 0.5);
  const double step = is_low ? statistic.step : std::min(statistic.step, 1.0);
  if (std::isnan(value.trials)) {
    const double both = part.effective() * rest.effective();
    evidence.rows = both > 0 ? std::min(part.effective(), rest.effective()) : evidence.rows;
    evidence.step = step / evidence.rows;
    return;
  }
  const double of_part = typical_weight(part, sizes.total(slice));
  const double of_rest = typical_weight(rest, sizes.total(slice));
  evidence.counts_rows = true;
  evidence.weight = value.trials;
  evidence.rows = value.trials / (value.number * of_part + (1 - value.number) * of_rest);
  evidence.step = step * (is_low ? of_part : of_rest) / value.trials;
}

/// The share of its variance that a class of so many units shows in the resamples.
double seen_share(double units, bool is_plain) {
  return (1 - 1.15 * std::exp(-units)) * units / (units + (is_plain ? 0.4 : 1.5));
}

double rows_per_cluster(const SampleSizes& sizes, i64 slice) {
  return std::max(sizes.smallest_class(slice) / sizes.clusters(slice), 1.0);
}

void measure_macro_mean(const SampleSizes& sizes, const Statistic& statistic, i64 slice,
                        Evidence& evidence) {
  const double together = rows_per_cluster(sizes, slice);
  double classes = 0;
  double variance = 0;
  double seen = 0;
  for (i64 label = 0; label < sizes.classes(); ++label) {
    const double rows = rows_among(sizes, slice, label, statistic.part).effective();
    if (!(rows > 0)) continue;
    ++classes;
    variance += 1 / rows;
    seen += seen_share(std::max(rows / together, 1.0), evidence.is_plain) / rows;
  }
  if (classes == 0) return;
  evidence.rows = classes * classes / variance;
  evidence.std_error_inflation = std::sqrt(variance / seen);
  evidence.step = std::min(statistic.step, 1.0) / evidence.rows / 2;  // The parts smooth it.
}

/// How many rows one more unit of a share's rarer outcome would bring.
double rows_in_step(const SampleSizes& sizes, i64 slice, double share, const Evidence& evidence) {
  const double usual = std::min(rows_per_cluster(sizes, slice), kRowsThatErrTogether);
  const double errors = std::min(share, 1 - share) * evidence.rows;
  if (!is_below(errors, kRareErrorsPerCluster * evidence.clusters) &&
      !is_below(evidence.clusters, kVeryFewClusters))
    return usual;
  return std::max(usual, kShareOfFailingCluster * evidence.rows / evidence.clusters);
}

Limits range_of_values(const ModelData& model) {
  Limits range{model.predicted.min(), model.predicted.max()};
  for (const ModelData& run : model.later_runs)
    range = {std::min(range.low, run.predicted.min()), std::max(range.high, run.predicted.max())};
  return range;
}

}  // namespace

Evidence evidence_for(const SlicingJob& job, i32 model, const Estimand& estimand, i64 slice,
                      const Value& value) {
  const SampleSizes& sizes = job.sample_sizes;
  const SampleSizes& in_time = job.by_time != nullptr ? job.by_time->sample_sizes : sizes;
  const PreparedData& data = job.data;
  const Metric& metric = *estimand.metric;
  const SampleSize& all = sizes.total(slice);
  Evidence evidence{.rows = all.effective(),
                    .smallest = std::min(sizes.limiting_size(slice), in_time.limiting_size(slice)),
                    .in_slice = std::min(
                        {all.effective(), sizes.all_clusters(slice), in_time.all_clusters(slice)}),
                    .weight = all.weight,
                    .run_variance = value.run_variance,
                    .parts = value.defined_parts};
  if (data.has_training_runs())
    evidence.run_freedom = static_cast<double>(data.models[model].later_runs.size());
  evidence.values =
      metric.is<kernels::MeanValue>() ? range_of_values(data.models[model]) : metric.values;
  evidence.is_plain = !data.weights && !job.design.clusters && !data.has_training_runs();
  evidence.is_binomial = metric.is(kBinomial) && !std::isnan(value.trials) && evidence.is_plain;
  evidence.is_uneven =
      is_below(std::min(sizes.cluster_evenness(slice), in_time.cluster_evenness(slice)),
               kEvenClusters) ||
      (is_below(all.effective(), kEvenWeights * all.rows) && !data.weights->of_class);

  const i64 label = has_positive_class(data.task) ? 1 : estimand.label;
  const bool is_one_value = label >= 0 || (estimand.average == Average::None && value.parts == 0);
  const bool is_macro = !is_one_value && !metric.is_formula() &&
                        estimand.average != Average::Micro && estimand.average != Average::Weighted;
  evidence.clusters = std::min(clusters_of(sizes, metric.statistic, slice, label, is_macro),
                               clusters_of(in_time, metric.statistic, slice, label, is_macro));
  if (metric.takes(Pass::GroupAuc) || metric.takes(Pass::GroupMeans)) {
    evidence.clusters = std::min(evidence.clusters, static_cast<double>(value.defined_parts));
    evidence.smallest = std::min(evidence.smallest, evidence.clusters);
    evidence.in_slice = std::min(evidence.in_slice, evidence.clusters);
  } else if (is_one_value) {
    Value counted = value;
    const double budget = std::min(
        metric.parameter * (metric.is_of_share() ? all.weight : job.design.scale()), all.weight);
    if (metric.is<kernels::PrecisionInTop>()) {
      counted.trials = budget;
    } else if (metric.info->parameter && metric.info->parameter->takes_share) {
      evidence.drop = std::min(typical_weight(all, all) / budget, 1.0);
    }
    measure_one_value(sizes, metric.statistic, slice, label, counted, evidence);
  } else if (estimand.average != Average::Micro) {
    if (is_macro) measure_macro_mean(sizes, metric.statistic, slice, evidence);
    evidence.is_mean_of_many = value.defined_parts >= kManyParts;
    if (!evidence.is_mean_of_many) evidence.std_error_inflation = 1;
  }
  if (metric.statistic.kind == Kind::Quantile) {
    evidence.rows *= metric.parameter;
    evidence.smallest = std::min(evidence.smallest, evidence.rows);
  }
  if (evidence.counts_rows) evidence.step *= rows_in_step(sizes, slice, value.number, evidence);
  if (metric.statistic.kind != Kind::Proportion) evidence.step = 0;
  return evidence;
}

Evidence paired(const Evidence& own, const Evidence& baseline) {
  Evidence both = own;
  both.rows = std::min(own.rows, baseline.rows);
  both.step = std::min(std::max(own.step, baseline.step), 1 / both.rows);
  both.is_binomial = false;
  both.run_variance += baseline.run_variance;
  if (both.run_variance > 0) {  // This is Welch's rule for two independent sets of runs.
    const double share = own.run_variance / both.run_variance;
    both.run_freedom =
        1 / (share * share / own.run_freedom + (1 - share) * (1 - share) / baseline.run_freedom);
  }
  return both;
}

}  // namespace bulkmetrics::host
