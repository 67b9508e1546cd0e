// Filling in the results and comparisons of one slicing.
#pragma once

#include <functional>
#include <vector>

#include "census.hpp"
#include "cpu/workers.hpp"
#include "plan.hpp"

namespace bulkmetrics::host {

/// Below this many effective rows in a class, or clusters, `Interval::Auto` takes BCa.
constexpr double kSmallData = 2000;

struct SlicingJob {
  Data& data;
  const Plan& plan;
  Design& design;
  const Census& census;
  i64 first_slice;  // In the report.
  kernels::Workers& workers;
  /// Told the share of this slicing that is done.
  std::function<void(double)> advance;
};

void estimate(const SlicingJob& job, Report& report);

}  // namespace bulkmetrics::host
