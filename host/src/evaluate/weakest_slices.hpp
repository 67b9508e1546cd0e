// Tests whether a model does worse in each slice than on the other rows, and lists the worst.
#pragma once

#include <vector>

#include "evaluate/evidence.hpp"

namespace bulkmetrics::host {

bool is_tested_in_slices(const SlicingJob& job, i64 estimand);

class WeakestSlices {
 public:
  /// Judges the slices of a job whose results are in the report, as are those of the `whole` data.
  void consider(const SlicingJob& job, const Report& report, std::span<const ResultDetail> whole);
  i64 tests() const;
  /// Adds the weakest slices, and marks the results that are clearly worse. Each p-value is
  /// multiplied by `family`.
  void conclude(const Bootstrap& settings, double family, Report& report) const;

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

  void consider(const SlicingJob& job, const Report& report, std::span<const ResultDetail> whole,
                std::size_t model);

  std::vector<OfModel> models_;
};

}  // namespace bulkmetrics::host
