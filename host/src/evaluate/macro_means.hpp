// Replaces the whole data's results by plain means over the slices of one column, as benchmark
// suites report them. The slices are fixed, and each is resampled within itself.
#pragma once

#include <map>
#include <vector>

#include "evaluate/intervals.hpp"

namespace bulkmetrics::host {

class MacroMeans {
 public:
  /// Adds the resamples of a batch of the slices, whose results are in the report.
  void add(const ResultBatch& batch, i32 model, const Variation& variation);

  /// `pooled` describes the results of the whole data as they are, which `whole` made.
  void replace(const SlicingJob& whole, std::span<const ResultDetail> pooled, Report& report) const;

 private:
  /// Sums over the slices that have a value. A variance goes with the reciprocal of a size.
  struct Totals {
    std::vector<const Result*> results;
    std::vector<double> bootstrap;
    std::vector<double> jackknife;
    double per_row = 0;
    double per_cluster = 0;
    double per_smallest = 0;
    double seen_per_row = 0;
    double steps = 0;
    double squared_steps = 0;
    bool is_uneven = false;
    bool is_condensed = false;

    double mean() const;
    Evidence evidence(const Metric& metric, Evidence pooled) const;
  };

  std::map<std::pair<i32, i32>, Totals> totals_;  // By model and quantity.
  Buckets buckets_;
  std::string column_;
  i64 slices_ = 0;
};

}  // namespace bulkmetrics::host
