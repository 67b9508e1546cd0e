// Tests one metric in each slice against the other slices of the same columns. Each slice is given
// the larger of its own variance and the pooled one: a small slice says little about its spread,
// and one that truly varies more is not worse for that.
#pragma once

#include "evaluate/slice_spreads.hpp"

namespace bulkmetrics::host {

class SliceTest {
 public:
  struct Outcome {
    double rest = kNaN;  // The mean of the other slices' values.
    double z = kNaN;     // The normal deviate with the same one-sided p-value.
    bool is_worse = false;
    bool is_test = false;  // Otherwise `z` serves only for ranking.
  };

  explicit SliceTest(const SliceSpreads& slices);

  Outcome operator()(i64 slice) const;

 private:
  /// How one slice varies if it is no worse than the others.
  struct Part {
    double weight = 0;  // Its share of the weight of all slices.
    double std_error = 0;
    double covariance = 0;  // With the slices' mean.
    double doubt = 0;       // The square of its own variance, over that one's degrees of freedom.
  };

  Part part_of(i64 slice, double weight) const;
  double deviate_of(i64 slice, double gap) const;

  const SliceSpreads& slices_;
  const Metric& metric_;
  double sign_;
  double mean_ = 0;
  double null_ = 0;
  bool is_proportion_ = false;
  std::vector<Part> parts_;
  double variance_of_mean_ = 0;
  double independent_variance_ = 0;  // The same if the slices were independent.
  double doubt_of_mean_ = 0;
};

}  // namespace bulkmetrics::host
