// Measures how the values of one metric vary in the slices of a slicing, alone and together.
//
// Slices hold different rows, so they vary independently unless they share clusters or training
// runs. Then they share the draws of those too, and their resamples show how they move together.
#pragma once

#include "evaluate/evidence.hpp"

namespace bulkmetrics::host {

struct Measured {
  const Result& result;
  const ResultDetail& detail;
};

/// Whether the estimand's details keep their resamples. Past a few hundred slices they do not: no
/// one of so many can move much against the others.
bool shares_resamples(const SlicingJob& job, const Estimand& estimand);

class SliceSpreads {
 public:
  /// `slot` is the place of the result among those of a slice, and `whole` has the whole data's.
  SliceSpreads(const SlicingJob& job, const Report& report, std::span<const ResultDetail> whole,
               i64 slot);

  const Metric& metric() const { return metric_; }
  i64 size() const { return job_.design.slicing.size; }
  Measured whole() const { return whole_; }
  Measured operator[](i64 slice) const;
  /// The place of a slice's result in the report.
  i64 place(i64 slice) const { return (job_.first_slice + slice) * job_.plan.results.size + slot_; }

  /// Without resamples this is a nominal variance, which still ranks the slices.
  double whole_variance() const;
  /// The slice's part of the information in all rows.
  double share(i64 slice) const;
  /// The variance that a slice would have if its rows were like all others. A small slice often
  /// shows less.
  double pooled_variance(i64 slice) const;
  /// The degrees of freedom of the slice's own variance.
  double freedom(i64 slice) const;

  bool are_independent() const { return correlations_.empty(); }
  double correlation(i64 a, i64 b) const {
    return are_independent() ? (a == b ? 1 : 0) : correlations_[a * size() + b];
  }

 private:
  void correlate();
  void correlate_unshared_draws();

  const SlicingJob& job_;
  const Report& report_;
  i64 slot_;
  Measured whole_;
  const Metric& metric_;
  double variance_of_unit_ = 0;  // The slices' mean, if their rows are not independent.
  std::vector<double> correlations_;
};

}  // namespace bulkmetrics::host
