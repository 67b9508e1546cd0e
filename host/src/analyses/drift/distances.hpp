// How far the current rows' scores and features lie from the reference's, and how far noise alone
// would put them.
#pragma once

#include <span>
#include <vector>

#include "evaluate/evaluate.hpp"
#include "prepare/sampling_design.hpp"

namespace bulkmetrics::host {

/// A distance in one slice.
struct Distance {
  const char* metric;
  double value = kNaN;
  /// What scales the distribution of the distance when nothing has changed.
  double noise_scale = kNaN;
  double freedom = 0;  // For PSI.
  const char* reason = nullptr;

  /// What noise alone exceeds with this probability.
  double noise(double probability) const;
  /// The same for a tiny probability, where bins of few rows make PSI's tail heavier than
  /// chi-square.
  double far_noise(double probability) const;
};

constexpr const char* kPsi = "psi";
constexpr const char* kKs = "ks_distance";
constexpr const char* kWasserstein = "wasserstein";
constexpr const char* kNotInReference = "the reference has no such slice";

/// One slicing of one data set.
struct SlicedData {
  SlicedData(const PreparedData& data, const Slicing& slicing);

  SamplingDesign design;
  std::vector<Slice> slices;
  /// The independent observations in each slice: its effective rows or, if fewer, clusters.
  std::vector<double> sizes;
  /// The same for the class that has the fewest, which is 0 if a binary task lacks one.
  std::vector<double> rarest_class_size;
};

/// For each current slice, the distances of one feature from the reference slice that `matches`
/// names, where -1 is none.
std::vector<std::vector<Distance>> distances_of(SlicedData& reference, SlicedData& current,
                                                std::size_t feature, std::span<const i64> matches,
                                                i64 bins);

}  // namespace bulkmetrics::host
