#include "evaluate/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/metrics/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Among;

/// Weights or clusters are uneven if their effective number is below this share of all of them.
constexpr double kEvenWeights = 0.4;
constexpr double kEvenClusters = 0.75;

/// Rare errors may come several to a cluster, which data without any cannot show.
constexpr double kRowsThatErrTogether = 2.5;

/// `label` is the class that is positive, or -1 if there is none.
SampleSize rows_among(const SampleSizes& sizes, i64 slice, i64 label, Among among) {
  if (label < 0 || among == Among::All) return sizes.total(slice);
  return among == Among::Positives ? sizes.of_class(slice, label) : sizes.others(slice, label);
}

/// The weight of the row that a unit of weight typically belongs to.
double typical_weight(const SampleSize& size, const SampleSize& otherwise) {
  return size.weight > 0 ? size.squares / size.weight : otherwise.squares / otherwise.weight;
}

void measure_one_value(const SampleSizes& sizes, const Statistic& statistic, i64 slice, i64 label,
                       const Value& value, Evidence& evidence) {
  const SampleSize part = rows_among(sizes, slice, label, statistic.part);
  const SampleSize rest = rows_among(sizes, slice, label, statistic.rest);
  const double step = value.number < 0.5 ? statistic.step : std::min(statistic.step, 1.0);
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
  evidence.step = step * (value.number < 0.5 ? of_part : of_rest) / value.trials;
}

/// The share of its variance that a class of so many units shows in the resamples.
double seen_share(double units, bool is_plain) {
  return (1 - 1.15 * std::exp(-units)) * (is_plain ? 1 : units / (units + 1.5));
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
  evidence.unseen_spread = std::sqrt(variance / seen);
  evidence.step = std::min(statistic.step, 1.0) / evidence.rows / 2;  // The parts smooth it.
}

}  // namespace

Evidence evidence_for(const SlicingJob& job, const Estimand& estimand, i64 slice,
                      const Value& value) {
  const SampleSizes& sizes = job.sample_sizes;
  const PreparedData& data = job.data;
  const Metric& metric = *estimand.metric;
  const SampleSize& all = sizes.total(slice);
  Evidence evidence{.rows = all.effective(),
                    .clusters = sizes.clusters(slice),
                    .smallest = sizes.limiting_size(slice),
                    .weight = all.weight,
                    .parts = value.defined_parts};
  evidence.is_plain = !data.weights && !data.clusters;
  evidence.is_binomial = metric.is(kBinomial) && !std::isnan(value.trials) && evidence.is_plain;
  evidence.is_uneven = sizes.cluster_evenness(slice) < kEvenClusters ||
                       (all.effective() < kEvenWeights * all.rows && !data.weights->of_class);
  const i64 label = data.task == Task::Binary ? 1 : estimand.label;
  if (metric.is<kernels::GroupAuc>()) {
    evidence.clusters = std::min(evidence.clusters, static_cast<double>(value.defined_parts));
    evidence.smallest = std::min(evidence.smallest, evidence.clusters);
  } else if (label >= 0 || (estimand.average == Average::None && value.parts == 0)) {
    measure_one_value(sizes, metric.statistic, slice, label, value, evidence);
  } else if (estimand.average != Average::Micro) {
    if (estimand.average != Average::Weighted)
      measure_macro_mean(sizes, metric.statistic, slice, evidence);
    evidence.is_mean_of_many = value.defined_parts >= kManyParts;
    // Such a mean rests on all clusters, and not just on those of its rarest class.
    if (evidence.is_mean_of_many) evidence.clusters *= static_cast<double>(value.defined_parts);
    if (!evidence.is_mean_of_many) evidence.unseen_spread = 1;
  }
  if (evidence.counts_rows)
    evidence.step *= std::min(rows_per_cluster(sizes, slice), kRowsThatErrTogether);
  if (metric.statistic.kind != Kind::Proportion) evidence.step = 0;
  return evidence;
}

Evidence paired(const Evidence& own, const Evidence& baseline) {
  Evidence both = own;
  both.rows = std::min(own.rows, baseline.rows);
  both.step = std::min(std::max(own.step, baseline.step), 1 / both.rows);
  both.is_binomial = false;
  return both;
}

}  // namespace bulkmetrics::host
