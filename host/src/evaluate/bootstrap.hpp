// Filling in the results and comparisons of one slicing.
#pragma once

#include <functional>
#include <vector>

#include "evaluate/plan.hpp"
#include "kernels/cpu/workers.hpp"
#include "prepare/sample_sizes.hpp"

namespace bulkmetrics::host {

/// Below this many effective rows in a class, or clusters, `Interval::Auto` takes BCa.
constexpr double kSmallData = 2000;

/// BCa's acceleration is a sixth of a mean's skewness. Past this, the coverage study finds
/// intervals too narrow, since other samples of that size often miss the outliers altogether.
constexpr double kOutlierAcceleration = 0.05;
constexpr const char* kOutlierNote = "a few outliers dominate it";

constexpr i64 kReliableGroups = 200;
constexpr const char* kFewGroupsNote = "its interval rests on few groups";
/// Below this many effective rows of a class, a difference is far from normal.
constexpr double kReliableTest = 30;
constexpr const char* kShakyTestNote = "with so little data the p-value may be far too small";

struct SlicingJob {
  PreparedData& data;
  const Plan& plan;
  SamplingDesign& design;
  const SampleSizes& sample_sizes;
  i64 first_slice;  // In the report.
  kernels::Workers& workers;
  /// Told the share of this slicing that is done.
  std::function<void(double)> advance;
};

void estimate(const SlicingJob& job, Report& report);

}  // namespace bulkmetrics::host
