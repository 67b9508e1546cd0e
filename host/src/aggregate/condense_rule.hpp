// Decides which slices have their rows condensed before they are resampled. It goes by the data and
// the options alone, so that every back end and memory limit decides alike.
#pragma once

#include "core/flags.hpp"
#include "prepare/sample_sizes.hpp"

namespace bulkmetrics::host {

using kernels::Resolution;

/// Below this many rows or scores in all, drawing for each takes a few hundredths of a second.
constexpr double kMinItemsToCondense = 32'768;
/// This many buckets change a standard error by about 1.6%, and 1,000 resamples do so by 2.2%.
constexpr i64 kMostBuckets = 2048;

/// Fewer than these would add over 4.4% of noise.
constexpr i64 kFewestBuckets = 256;
/// A table of this many sums fits the second-level cache of a processor.
constexpr i64 kSlotsInCache = 1 << 14;

/// Whether the settings have data with this many rows or scores condensed.
bool is_worth_condensing(const Bootstrap& settings, double items);

/// Whether they also have a slice of this many rows condensed. More rows never undo that.
bool is_large_slice(const Bootstrap& settings, double rows, double all_items);

/// The most buckets that a slicing takes. It is a power of two, and falls as slices are added.
i64 most_buckets(i64 slices);

/// Whether each unit of each row can be given its bucket in good time.
bool has_small_counts(const PreparedData& data);

/// Each answer has a flag for each of the given slices.
class CondenseRule {
 public:
  CondenseRule(const SamplingDesign& design, const SampleSizes& sizes);

  bool is_forced() const { return design_.bootstrap.condense == Condense::Always; }
  bool is_large(i64 slice) const {
    return is_large_slice(design_.bootstrap, sizes_.total(slice).rows, items_);
  }
  Flags large(Range slices) const;

  /// All slices and metrics of a slicing have the same buckets, and so the same resamples.
  Buckets buckets() const { return buckets_; }
  /// For tables of this many cells in a slice. Each row adds to one of `sharing` cells.
  Flags into_buckets(Range slices, i64 cells, i64 sharing = 1) const;

  /// Whether a ranking whose rows need no identity takes blocks, and not buckets.
  bool prefers_blocks() const;
  Flags into_blocks(Range slices, Resolution resolution) const;
  /// Whether blocks may yet prove too coarse once they are cut, as they can with uneven weights.
  bool checks_blocks() const { return !is_forced() && !design_.class_weights(); }
  /// Whether blocks are sure to serve every slice, so that a ranking need not prepare its rows for
  /// resamples.
  bool needs_only_blocks(Resolution resolution) const {
    return !checks_blocks() && all(into_blocks({0, design_.slicing.size}, resolution));
  }

 private:
  bool has_small_counts() const;

  const SamplingDesign& design_;
  const SampleSizes& sizes_;
  double items_ = 0;
  double mean_rows_ = 0;  // Of the large slices.
  Buckets buckets_;
};

/// With slices of this many rows on average, blocks are faster than buckets.
constexpr double kRowsForBlocks = 1 << 18;

}  // namespace bulkmetrics::host
