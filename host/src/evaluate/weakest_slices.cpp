#include "evaluate/weakest_slices.hpp"

#include <algorithm>
#include <cmath>

namespace bulkmetrics::host {
namespace {

constexpr i64 kListed = 20;

struct Entry {
  i64 result;
  double value;
  double weight;
  double size;      // The independent observations behind the value.
  double variance;  // This is the squared standard error, or NaN without intervals.
};

double size_of(const SlicingJob& job, const Metric& metric, i64 slice) {
  const SampleSizes& sample_sizes = job.sample_sizes;
  // A binary metric of one class against the other is only as precise as the smaller class allows.
  const bool by_class = job.data.task == Task::Binary && metric.is(kOfOneClass);
  return std::min(
      by_class ? sample_sizes.smallest_class(slice) : sample_sizes.total(slice).effective(),
      sample_sizes.clusters(slice));
}

/// A stand-in for one observation's variance, where no standard errors were computed.
double nominal_variance(const Metric& metric, double mean) {
  if (metric.is(kLoss)) return mean * mean;
  return std::abs(1 - mean) * std::max(std::abs(mean), 0.5);
}

/// Converts Student's t to the normal deviate with the same tail probability, by Wallace's
/// approximation. This keeps the noisy values of tiny slices from counting as extreme.
double temper(double t, double size) {
  const double freedom = std::max(size - 1, 0.5);
  return std::sqrt(freedom * std::log1p(t * t / freedom));
}

}  // namespace

void WeakestSlices::consider(const SlicingJob& job, const Report& report) {
  if (!job.plan.custom.metrics.empty()) return;
  of_model_.resize(job.data.models.size());
  for (std::size_t model = 0; model < of_model_.size(); ++model) {
    for (std::size_t estimand = 0; estimand < job.plan.estimands.size(); ++estimand) {
      if (job.plan.results.of[model][estimand] < 0 ||
          job.plan.estimands[estimand].metric->is(kNoDirection))
        continue;
      consider(job, report, model, estimand);
      break;
    }
  }
}

void WeakestSlices::consider(const SlicingJob& job, const Report& report, std::size_t model,
                             std::size_t estimand) {
  const Metric& metric = *job.plan.estimands[estimand].metric;
  std::vector<Entry> entries;
  double weight = 0;
  double weighted_values = 0;
  double size = 0;
  double measured_size = 0;
  double measured_variance = 0;
  for (i64 slice = 0; slice < job.design.slicing.size; ++slice) {
    const i64 index =
        (job.first_slice + slice) * job.plan.results.size + job.plan.results.of[model][estimand];
    const Result& result = report.results[index];
    if (std::isnan(result.value)) continue;
    const Entry& entry = entries.emplace_back(
        Entry{index, result.value, job.sample_sizes.total(slice).weight,
              size_of(job, metric, slice), result.std_error * result.std_error});
    weight += entry.weight;
    weighted_values += entry.weight * entry.value;
    size += entry.size;
    if (std::isnan(entry.variance)) continue;
    measured_size += entry.size;
    measured_variance += entry.size * entry.size * entry.variance;
  }
  if (entries.size() < 2) return;

  // A small slice can show no spread at all, so the pooled variance per row serves as a floor.
  const bool measured = measured_variance > 0;
  const double pooled = measured ? measured_variance / measured_size
                                 : nominal_variance(metric, weighted_values / weight);
  std::vector<Candidate>& candidates = of_model_[model];
  for (const Entry& entry : entries) {
    const double rest = (weighted_values - entry.weight * entry.value) / (weight - entry.weight);
    const double gap = metric.is(kLoss) ? entry.value - rest : rest - entry.value;
    if (!(gap > 1e-12 * std::abs(rest))) continue;
    const double variance =
        std::fmax(entry.variance, pooled / entry.size) + pooled / (size - entry.size);
    const double evidence = temper(gap / std::sqrt(variance), entry.size);
    if (!std::isnan(evidence))
      candidates.push_back({{entry.result, rest, measured ? evidence : kNaN}, evidence});
  }
  const auto last = candidates.begin() + std::min(kListed, std::ssize(candidates));
  std::partial_sort(candidates.begin(), last, candidates.end(),
                    [](const Candidate& a, const Candidate& b) { return a.evidence > b.evidence; });
  candidates.erase(last, candidates.end());
}

std::vector<WeakSlice> WeakestSlices::ranked() const {
  std::vector<WeakSlice> slices;
  for (const std::vector<Candidate>& candidates : of_model_) {
    for (const Candidate& candidate : candidates) slices.push_back(candidate.slice);
  }
  return slices;
}

}  // namespace bulkmetrics::host
