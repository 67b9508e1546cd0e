// Ranks slices by the evidence that a model does worse there than on the other rows.
#pragma once

#include <vector>

#include "evaluate/slicing_job.hpp"

namespace bulkmetrics::host {

class WeakestSlices {
 public:
  /// Judges the slices of a job whose results are in the report, by each model's first metric.
  void consider(const SlicingJob& job, const Report& report);
  std::vector<WeakSlice> ranked() const;

 private:
  struct Candidate {
    WeakSlice slice;
    double evidence;
  };

  void consider(const SlicingJob& job, const Report& report, std::size_t model,
                std::size_t estimand);

  std::vector<std::vector<Candidate>> of_model_;
};

}  // namespace bulkmetrics::host
