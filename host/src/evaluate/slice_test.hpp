// Tests one metric in a slice against the other slices of the same columns. A small slice says
// little about its own spread, so the law under the null comes from all rows together.
#pragma once

#include "evaluate/evidence.hpp"

namespace bulkmetrics::host {

struct Measured {
  const Result& result;
  const ResultDetail& detail;
};

class SliceTest {
 public:
  struct Outcome {
    double rest = kNaN;  // The mean of the other slices' values.
    double z = kNaN;     // The normal deviate with the same one-sided p-value.
    bool is_worse = false;
    bool is_test = false;  // Otherwise `z` serves only for ranking.
  };

  SliceTest(const Metric& metric, Measured whole) : metric_(metric), whole_(whole) {}

  /// Every slice is added before any is tested.
  void add(Measured slice);
  Outcome operator()(Measured slice) const;

 private:
  double whole_variance() const;
  double deviate_of_proportion(Measured slice, double gap, double null, double share) const;
  double deviate_of_mean(Measured slice, double gap, double share) const;

  const Metric& metric_;
  Measured whole_;
  double weight_ = 0;
  double weighted_values_ = 0;
};

}  // namespace bulkmetrics::host
