#include "evaluate/slice_spreads.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "evaluate/interval_method.hpp"

namespace bulkmetrics::host {
namespace {

constexpr i64 kMaxCorrelatedSlices = 256;
constexpr i64 kMaxSharedValues = i64{1} << 25;

bool rows_are_tied(const SlicingJob& job) {
  return job.design.clusters || job.data.has_training_runs();
}

/// The deviations from the mean, scaled so that their squares sum to 1. An undefined one is 0.
std::vector<double> standardised(std::vector<double> values) {
  const kernels::Replicates<> spread = replicates_of(values);
  const double mean = spread.mean();
  const double norm = spread.std_error() * std::sqrt(spread.valid() - 1);
  const bool varies = norm > 1e-12 * std::abs(mean) && std::isfinite(norm);
  for (double& value : values) value = varies && !std::isnan(value) ? (value - mean) / norm : 0;
  return values;
}

}  // namespace

bool shares_resamples(const SlicingJob& job, const Estimand& estimand) {
  const i64 slices = job.design.slicing.size;
  if (job.details.empty() || !rows_are_tied(job) || slices < 2 || slices > kMaxCorrelatedSlices)
    return false;
  const i64 of_metric =
      std::ssize(job.data.models) * (estimand.label >= 0 ? job.data.columns() : 1);
  return slices * of_metric * job.design.bootstrap.resamples <= kMaxSharedValues;
}

SliceSpreads::SliceSpreads(const SlicingJob& job, const Report& report,
                           std::span<const ResultDetail> whole, i64 slot)
    : job_(job),
      report_(report),
      slot_(slot),
      whole_{report.results[slot], whole[slot]},
      metric_(*job.plan.estimands[whole_.result.quantity].metric) {
  if (!rows_are_tied(job)) return;
  double weight = 0;
  for (i64 slice = 0; job.design.clusters && slice < size(); ++slice) {
    const auto [result, detail] = (*this)[slice];
    if (std::isnan(result.std_error)) continue;
    weight += detail.evidence.weight;
    variance_of_unit_ +=
        detail.evidence.weight * detail.evidence.units() * square(result.std_error);
  }
  variance_of_unit_ = weight > 0 ? variance_of_unit_ / weight : 0;
  if (!(*this)[0].detail.resamples.empty()) correlate();
}

Measured SliceSpreads::operator[](i64 slice) const {
  return {report_.results[place(slice)], job_.details[slice * job_.plan.results.size + slot_]};
}

double SliceSpreads::whole_variance() const {
  const double value = whole_.result.value;
  const Evidence& evidence = whole_.detail.evidence;
  if (!evidence.is_binomial && !std::isnan(whole_.result.std_error))
    return square(whole_.result.std_error);
  const bool is_plain_loss = metric_.is(kLoss) && metric_.statistic.kind != Kind::Proportion;
  return (is_plain_loss ? square(value) : std::abs(value * (1 - value))) / evidence.rows;
}

double SliceSpreads::share(i64 slice) const {
  const Evidence& own = (*this)[slice].detail.evidence;
  const Evidence& all = whole_.detail.evidence;
  return std::fmax(own.rows / all.rows, own.clusters / all.clusters);
}

double SliceSpreads::pooled_variance(i64 slice) const {
  // The training runs move every slice as much as they move the whole.
  const double of_runs = std::min(whole_.detail.evidence.run_variance, whole_variance());
  return std::max((whole_variance() - of_runs) / share(slice) + of_runs,
                  variance_of_unit_ / (*this)[slice].detail.evidence.units());
}

double SliceSpreads::freedom(i64 slice) const {
  const auto [result, detail] = (*this)[slice];
  const Evidence& evidence = detail.evidence;
  return degrees_of_freedom(evidence, evidence.step > 0 ? evidence.clusters : evidence.units(),
                            result.std_error, job_.design.bootstrap.confidence);
}

void SliceSpreads::correlate() {
  std::vector<std::vector<double>> deviations;
  correlations_.assign(size() * size(), 1);
  for (i64 a = 0; a < size(); ++a) {
    const std::vector<double>& own =
        deviations.emplace_back(standardised((*this)[a].detail.resamples));
    for (i64 b = 0; b < a; ++b) {
      correlations_[a * size() + b] = correlations_[b * size() + a] =
          std::transform_reduce(own.begin(), own.end(), deviations[b].begin(), 0.0);
    }
  }
  if (job_.design.clusters && CondenseRule(job_.design, job_.sample_sizes).buckets().are_hashed)
    correlate_unshared_draws();
}

/// Among many clusters, a slice that is condensed has other draws than one that is not. If the
/// whole varies less than the slices' resamples add up to, such slices move against each other.
void SliceSpreads::correlate_unshared_draws() {
  std::vector<double> parts;  // Each slice's part in the standard error of the whole.
  for (i64 slice = 0; slice < size(); ++slice) {
    const auto [result, detail] = (*this)[slice];
    parts.push_back(
        std::fmax(result.std_error * detail.evidence.weight / whole_.detail.evidence.weight, 0.0));
  }
  const auto is_unshared = [&](i64 pair) {
    return (*this)[pair / size()].result.condensed != (*this)[pair % size()].result.condensed;
  };
  double shared = 0;
  double unshared = 0;
  for (i64 pair = 0; pair < size() * size(); ++pair) {
    const double product = parts[pair / size()] * parts[pair % size()];
    (is_unshared(pair) ? unshared : shared) +=
        is_unshared(pair) ? product : product * correlations_[pair];
  }
  for (i64 pair = 0; unshared > 0 && pair < size() * size(); ++pair) {
    if (is_unshared(pair))
      correlations_[pair] = std::clamp((whole_variance() - shared) / unshared, -1.0, 0.0);
  }
}

}  // namespace bulkmetrics::host
