// Decides which slices have their rows condensed before they are resampled. It goes by the data and
// the options alone, so that every back end and memory limit decides alike.
#pragma once

#include "core/flags.hpp"
#include "prepare/sample_sizes.hpp"

namespace bulkmetrics::host {

/// Buckets save too little time unless they hold this many units of a cell on average.
constexpr double kMinUnitsPerBucket = 4;
using kernels::Resolution;

/// With fewer effective units in a class than this, two of them that happen to share a bucket can
/// move a limit by more than a tenth of a standard error.
constexpr double kMinUnitsToCondense = 20;

/// Whether the settings have a slice with this many units condensed, if that is sound.
bool is_worth_condensing(const Bootstrap& settings, double units);

/// Each answer has a flag for each of the given slices.
class CondenseRule {
 public:
  CondenseRule(const SamplingDesign& design, const SampleSizes& sizes)
      : design_(design), sizes_(sizes) {}

  bool is_forced() const { return design_.bootstrap.condense == Condense::Always; }
  bool is_large(i64 slice) const {
    return is_worth_condensing(design_.bootstrap, sizes_.total(slice).rows);
  }
  Flags large(Range slices) const;

  /// For sums over the rows, with this many cells in a slice.
  Flags sums_into_buckets(Range slices, i64 cells) const;
  /// For a ranking with this many segments in a slice. Its metric must also be nearly linear.
  Flags influences_into_buckets(Range slices, i64 segments) const;
  Flags into_blocks(Range slices, Resolution resolution) const;
  /// Whether blocks may yet prove too coarse once they are cut, as they can with uneven weights.
  bool checks_blocks() const { return !is_forced() && !design_.class_weights(); }
  /// Whether blocks are sure to serve every slice, so that a ranking need not prepare its rows for
  /// resamples.
  bool needs_only_blocks(Resolution resolution) const {
    return !checks_blocks() && all(into_blocks({0, design_.slicing.size}, resolution));
  }

  /// A few clusters get a bucket each, which leaves their resamples exactly as they are.
  i64 buckets() const;

 private:
  bool buckets_fit(i64 cells) const;
  bool has_enough_of_each_class(i64 slice) const;

  const SamplingDesign& design_;
  const SampleSizes& sizes_;
};

}  // namespace bulkmetrics::host
