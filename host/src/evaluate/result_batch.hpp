#pragma once

#include "evaluate/evidence.hpp"

namespace bulkmetrics::host {

/// Some estimands of one metric, and the place of each in `Report::quantities`.
struct MetricEstimands {
  std::vector<Estimand> estimands;
  std::vector<i32> quantities;
};

/// Locates one metric's records for a range of slices in the report. A model's records are indexed
/// by [estimand][slice], which is how the back end holds their resamples.
struct ResultBatch {
  const SlicingJob& job;
  const MetricEstimands& of_metric;
  Range slices;
  Report& report;
  Buckets buckets{};  // Those of the records that are condensed.
  Flags condensed{};  // Whether each record's resamples are. It is empty without resamples.

  const Metric& metric() const { return *of_metric.estimands[0].metric; }
  const Bootstrap& settings() const { return job.design.bootstrap; }

  i64 size() const { return std::ssize(of_metric.estimands) * slices.size(); }
  const Estimand& estimand(i64 index) const { return of_metric.estimands[index / slices.size()]; }
  i32 quantity(i64 index) const { return of_metric.quantities[index / slices.size()]; }
  i64 slice_in_batch(i64 index) const { return index % slices.size(); }
  i64 slice(i64 index) const { return slices.begin + slice_in_batch(index); }

  bool has_results(i32 model) const { return job.plan.results.of[model][quantity(0)] >= 0; }
  /// `pair` is an index into the plan's pairs.
  bool has_comparisons(i32 pair) const { return job.plan.comparisons.of[pair][quantity(0)] >= 0; }

  Result& result(i32 model, i64 index) const {
    return report.results[place(job.plan.results, model, index)];
  }
  Comparison& comparison(i32 pair, i64 index) const {
    return report.comparisons[place(job.plan.comparisons, pair, index)];
  }

  /// It is null unless slices are to be tested.
  ResultDetail* detail(i32 model, i64 index) const {
    const i64 first = job.first_slice * job.plan.results.size;
    return job.details.empty() ? nullptr
                               : &job.details[place(job.plan.results, model, index) - first];
  }

  /// Calls `use(index)` for each record, on several threads. Those of several pairs follow each
  /// other.
  template <class Use>
  void for_each(const Use& use, i64 pairs = 1) const {
    constexpr i64 kRecordsPerTask = 1 << 9;
    job.workers.run_ranges(pairs * size(), kRecordsPerTask, [&](Range range, int /*worker*/) {
      for (i64 index = range.begin; index < range.end; ++index) use(index);
    });
  }

 private:
  i64 place(const Slots& slots, i32 model, i64 index) const {
    return (job.first_slice + slice(index)) * slots.size + slots.of[model][quantity(index)];
  }
};

}  // namespace bulkmetrics::host
