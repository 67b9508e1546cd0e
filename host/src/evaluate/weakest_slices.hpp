// Tests whether a model does worse in each slice than on the other rows, and lists the worst.
#pragma once

#include <vector>

#include "evaluate/evidence.hpp"

namespace bulkmetrics::host {

class WeakestSlices {
 public:
  /// Judges the slices of a job whose results are in the report. The whole data must come first.
  void consider(const SlicingJob& job, const Report& report);
  /// Adds the weakest slices, and marks the results that are clearly worse.
  void conclude(const Bootstrap& settings, Report& report) const;

 private:
  struct Candidate {
    WeakSlice slice;
    std::pair<bool, double> evidence;  // Whether a test speaks against the slice, and the z.
    i32 slicing;
    std::vector<double> fingerprint{};  // Slices with the same rows have the same one.
  };

  struct OfModel {
    std::vector<Candidate> candidates;
    i64 tests = 0;
    std::vector<std::pair<i64, double>> worse;  // Each result that tested as worse, with its z.
  };

  void consider(const SlicingJob& job, const Report& report, std::size_t model);

  std::vector<ResultDetail> whole_;
  std::vector<OfModel> models_;
};

}  // namespace bulkmetrics::host
