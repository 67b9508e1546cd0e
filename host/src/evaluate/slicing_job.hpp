#pragma once

#include "evaluate/plan.hpp"

namespace bulkmetrics::host {

struct ResultBatch;
struct ResultDetail;
struct Variation;

/// The blocks of time, where they are resampled beside other clusters.
struct TimeDesign {
  SamplingDesign design;
  SampleSizes sample_sizes{};
};

/// The state that the stages of an evaluation share while they work on one slicing of the rows.
struct SlicingJob {
  PreparedData& data;
  Aggregator& aggregator;
  const Plan& plan;
  SamplingDesign& design;
  const SampleSizes& sample_sizes;
  i64 first_slice;  // The place of this slicing's first slice in the report.
  kernels::Workers& workers;
  /// Reports the share of this slicing's work that is done.
  std::function<void(double)> advance;
  /// One for each of this slicing's results if slices are to be tested, and otherwise none.
  std::vector<ResultDetail>& details;
  TimeDesign* by_time = nullptr;
  /// If it is set, it is given each model's resamples, for a mean over the slices.
  std::function<void(const ResultBatch&, i32 model, const Variation&)> collect{};
};

}  // namespace bulkmetrics::host
