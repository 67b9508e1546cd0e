// Measures how far apart the slices of each slicing are. The largest difference is pushed up by
// noise and never reaches 0 in a resample, so its limits come from those of the signed differences
// between all pairs of slices.
#pragma once

#include <map>

#include "evaluate/slice_spreads.hpp"

namespace bulkmetrics::host {

class Gaps {
 public:
  explicit Gaps(const Options& options) : options_(options) {}

  /// Measures the gaps of a job whose results are in the report, as are those of the `whole` data.
  void consider(const SlicingJob& job, Report& report, std::span<const ResultDetail> whole);
  /// How many tests of single slices the gaps that the verdict lists count as.
  i64 tests() const { return tests_; }
  /// Adds the gaps. One keeps a lower limit above 0 only if it is clear in a family of this size.
  void conclude(double family, Report& report);

 private:
  struct MeasuredGap {
    Gap gap;
    i64 slices = 0;
    double deviate = 0;      // The normal deviate of the pair that differs most clearly.
    bool is_listed = false;  // Whether the verdict speaks of it.
  };

  MeasuredGap measure(const SliceSpreads& spreads, const Report& report, double confidence);
  double critical_of_pairs(double confidence, i64 slices);

  const Options& options_;
  std::vector<MeasuredGap> gaps_;
  i64 tests_ = 0;
  std::map<std::pair<double, i64>, double> critical_;
};

}  // namespace bulkmetrics::host
