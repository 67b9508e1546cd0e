// How much data each slice holds, which is what interval methods and warnings go by.
#pragma once

#include <vector>

#include "prepare/sampling_design.hpp"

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

/// The rows of one cluster in one cell: a slice or, if rows have one class, a class of a slice.
struct ClusterShare {
  i64 cell;
  i64 cluster;
  double weight;
};

/// One for each pair that occurs.
std::vector<ClusterShare> cluster_shares(Design& design);
/// Each cell's clusters, as if each were one row.
std::vector<Amount> clusters_by_cell(const std::vector<ClusterShare>& shares, i64 cells);

class Census {
 public:
  Census() = default;
  explicit Census(Design& design);
  /// Of a regression.
  explicit Census(const std::vector<Amount>& slices) : totals_(slices), classes_(slices) {}

  BM_FIELDS(multilabel_, width_, totals_, classes_, clusters_)

  /// Adds the rows of another block. Clusters do not add up, and are set afterwards.
  void add(const Census& other);
  i64 cluster_cells() const { return std::ssize(multilabel_ ? totals_ : classes_); }
  void set_clusters(const std::vector<Amount>& of_cell);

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

  bool multilabel_ = false;
  i64 width_ = 1;
  std::vector<Amount> totals_;
  std::vector<Amount> classes_;
  std::vector<double> clusters_;
};

}  // namespace bulkmetrics::host
