// Measures the distances between the current and the reference distributions of scores and
// features, and how large sampling noise alone would make them.
#pragma once

#include <span>
#include <vector>

#include "evaluate/evaluate.hpp"
#include "prepare/sampling_design.hpp"

namespace bulkmetrics::host {

/// The distance between the current and the reference distribution in one slice.
struct Distance {
  const char* metric;
  double value = kNaN;
  /// The scale of the distance's sampling distribution when the data has not changed.
  double noise_scale = kNaN;
  double freedom = 0;  // Only PSI has degrees of freedom.
  const char* reason = nullptr;

  /// Returns the distance that sampling noise alone exceeds with this probability.
  double noise(double probability) const;
  /// Returns `noise` widened for a tiny probability, where bins with few rows make the tail of PSI
  /// heavier than that of chi-square.
  double far_noise(double probability) const;
  /// The first of those two, or the second where bins hold too few rows for it.
  double shown_noise(double probability) const;
};

constexpr const char* kPsi = "psi";
constexpr const char* kKs = "ks_distance";
constexpr const char* kWasserstein = "wasserstein";
constexpr const char* kNotInReference = "the reference has no such slice";

/// The slices of one data set under one slicing, with their sample sizes.
struct SlicedData {
  SlicedData(const PreparedData& data, const Slicing& slicing);

  SamplingDesign design;
  std::vector<Slice> slices;
  /// Each slice's number of independent observations: its effective rows or, if fewer, clusters.
  std::vector<double> sizes;
  std::vector<double> rows;      ///< The effective rows.
  std::vector<double> clusters;  ///< The effective clusters or blocks of time, or infinity.
  /// The effective rows of each slice's rarest class, which are 0 if a binary task lacks a class.
  std::vector<double> rarest_class_size;
};

/// Returns the distances of one feature for each current slice. `matches` gives the reference slice
/// to compare each with, or -1 where there is none.
std::vector<std::vector<Distance>> distances_of(SlicedData& reference, SlicedData& current,
                                                std::size_t feature, std::span<const i64> matches,
                                                i64 bins);

}  // namespace bulkmetrics::host
