// How much data each slice holds, which is what interval methods and warnings go by.
#pragma once

#include <vector>

#include "design.hpp"

namespace bulkmetrics::host {

/// Some rows, each taken `count` times.
struct Amount {
  double rows = 0;
  double weight = 0;   // Scaled.
  double squares = 0;  // Of the weights.

  /// Kish's effective size: the number of equal rows that would be as informative.
  double effective() const { return squares > 0 ? weight * weight / squares : 0; }

  friend Amount operator+(const Amount& a, const Amount& b) {
    return {a.rows + b.rows, a.weight + b.weight, a.squares + b.squares};
  }
};

class Census {
 public:
  explicit Census(Design& design);

  const Amount& total(i64 slice) const { return totals_[slice]; }
  /// Binary tasks have negatives and positives; a multilabel class is the rows that have it.
  const Amount& of_class(i64 slice, i64 label) const { return classes_[slice * width_ + label]; }
  i64 classes() const { return width_; }

  /// Effective rows of a class; for a multilabel one, of the rows without it if those are fewer.
  double smaller_side(i64 slice, i64 label) const;
  /// Effective rows of the smallest class that occurs; for regression, of the slice.
  double smallest_class(i64 slice) const;
  /// The effective clusters of the class that has the fewest; infinitely many without clusters, or
  /// without intervals.
  double clusters(i64 slice) const { return clusters_.empty() ? kInfinity : clusters_[slice]; }
  /// The smaller of those two.
  double evidence(i64 slice) const;

 private:
  void weigh(Design& design);
  void count_clusters(Design& design);

  bool multilabel_;
  i64 width_;
  std::vector<Amount> totals_;
  std::vector<Amount> classes_;
  std::vector<double> clusters_;
};

}  // namespace bulkmetrics::host
