// Measures how much data each slice holds, which decides the interval methods and the warnings.
#pragma once

#include <vector>

#include "prepare/sampling_design.hpp"

namespace bulkmetrics::host {

/// The size of a set of rows, each taken `count` times.
struct SampleSize {
  double rows = 0;
  double weight = 0;   // The sum of the scaled weights.
  double squares = 0;  // The sum of their squares.

  /// Kish's effective size: the number of equal rows that would be as informative.
  double effective() const { return squares > 0 ? weight * weight / squares : 0; }

  /// Multiplies the weights by 2 to the power of `shift`.
  void shift_weights(int shift) {
    weight = std::ldexp(weight, shift);
    squares = std::ldexp(squares, 2 * shift);
  }

  friend SampleSize operator+(const SampleSize& a, const SampleSize& b) {
    return {a.rows + b.rows, a.weight + b.weight, a.squares + b.squares};
  }
  friend SampleSize operator-(const SampleSize& a, const SampleSize& b) {
    return {a.rows - b.rows, a.weight - b.weight, a.squares - b.squares};
  }
};

/// A cluster's weight in one cell: a class of a slice if each row has one class, else a slice.
struct ClusterShare {
  i64 cell;
  i64 cluster;
  double weight;
};

/// Below this many effective clusters, it matters how many there really are.
constexpr double kFewEffectiveClusters = 200;

/// Returns one share for each pair of a cell and a cluster that occurs.
std::vector<ClusterShare> cluster_shares(SamplingDesign& design);
/// Measures each cell's sample size as if each of its clusters were one row. The shares of a
/// cluster may come in pieces. The `cells` cells are followed by the slices, which have `width`
/// cells each.
std::vector<SampleSize> clusters_by_cell(std::vector<ClusterShare> shares, i64 cells, i64 width);

class SampleSizes {
 public:
  SampleSizes() = default;
  explicit SampleSizes(SamplingDesign& design);
  /// Takes each slice's size directly, for a regression, which has no classes.
  explicit SampleSizes(const std::vector<SampleSize>& slices) : totals_(slices), classes_(slices) {
    find_smallest_classes();
  }

  BM_FIELDS(multilabel_, width_, totals_, classes_, others_, clusters_, evenness_,
            AddedIn{4, cell_clusters_}, AddedIn{4, all_clusters_})

  /// Adds the rows of another block. Clusters do not add up, and are set afterwards.
  void add(const SampleSizes& other);
  void shift_weights(int shift);
  /// Call this on sizes that were read from an archive.
  void find_smallest_classes();
  i64 cluster_cells() const { return std::ssize(multilabel_ ? totals_ : classes_); }
  /// Takes the sizes that `clusters_by_cell` gives. The slices may be left out unless some are few.
  void set_clusters(const std::vector<SampleSize>& sizes);

  const SampleSize& total(i64 slice) const { return totals_[slice]; }
  /// Binary tasks have negatives and positives; a multilabel class is the rows that have it.
  const SampleSize& of_class(i64 slice, i64 label) const {
    return classes_[slice * width_ + label];
  }
  /// The rows that are known not to be of the class.
  SampleSize others(i64 slice, i64 label) const {
    return multilabel_ ? others_[slice * width_ + label] : total(slice) - of_class(slice, label);
  }
  i64 classes() const { return width_; }

  /// Effective rows of a class; for a multilabel one, of the rows without it if those are fewer.
  double minority_rows(i64 slice, i64 label) const;
  /// The number of multilabel labels that are missing.
  double masked_labels(i64 slice) const;
  /// Effective rows of the smallest class that occurs; for regression, of the slice.
  double smallest_class(i64 slice) const { return smallest_.at(slice); }
  /// The effective number of clusters in the class that has the fewest. It is infinite if there are
  /// no clusters or no resamples.
  double clusters(i64 slice) const { return clusters_.empty() ? kInfinity : clusters_[slice]; }
  /// The effective clusters of all rows. If every class has many, it is those of the largest.
  double all_clusters(i64 slice) const {
    return clusters_.empty() ? kInfinity : all_clusters_[slice];
  }
  /// Those that hold rows of one class. A multilabel task counts them over all classes.
  double clusters_of_class(i64 slice, i64 label) const {
    return clusters_.empty() || multilabel_ ? all_clusters(slice)
                                            : cell_clusters_[slice * width_ + label];
  }
  /// `clusters` over the plain count of those clusters. It is 1 unless they are few.
  double cluster_evenness(i64 slice) const { return evenness_.empty() ? 1 : evenness_[slice]; }
  /// The smaller of `smallest_class` and `clusters`.
  double limiting_size(i64 slice) const;

 private:
  void weigh(SamplingDesign& design);

  bool multilabel_ = false;
  i64 width_ = 1;
  std::vector<SampleSize> totals_;
  std::vector<SampleSize> classes_;
  std::vector<SampleSize> others_;  // The rows that are known to lack each multilabel class.
  std::vector<double> smallest_;    // Each class's result asks for it, so it is found once.
  std::vector<double> clusters_;
  std::vector<double> evenness_;
  std::vector<double> cell_clusters_;
  std::vector<double> all_clusters_;
};

}  // namespace bulkmetrics::host
