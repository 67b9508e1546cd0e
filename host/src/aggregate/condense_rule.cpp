#include "aggregate/condense_rule.hpp"

#include <bit>

namespace bulkmetrics::host {
namespace {

constexpr double kMinRowsInSlice = 2 * kFewestBuckets;
/// Resampling buckets of this many rows takes about as long as sorting the rows.
constexpr double kRowsPerBucket = 16;
/// Two clusters that share a bucket are drawn as one, which matters if a slice has only a few. Nor
/// can the moments of a block stand for a few heavy rows.
constexpr double kMinUnits = 20;
/// Blocks save time only if more entries than these would be drawn otherwise.
constexpr double kMinEntriesForCoarseBlocks = 4000;
constexpr double kMinEntriesForFineBlocks = 1 << 19;
/// A row with a count is put into buckets one unit at a time, which is too slow for large counts.
constexpr double kMaxMeanCount = 64;
constexpr double kMaxCount = 1 << 16;
/// The bucket sums of one slice then take 512 MB.
constexpr i64 kMaxBucketSums = i64{1} << 24;

template <class Test>
Flags flags_where(Range slices, const Test& test) {
  Flags flags;
  for (i64 slice = slices.begin; slice < slices.end; ++slice) flags.push_back(test(slice) ? 1 : 0);
  return flags;
}

}  // namespace

bool is_worth_condensing(const Bootstrap& settings, double items) {
  if (settings.resamples == 0 || settings.scheme != Scheme::Poisson) return false;
  if (settings.condense != Condense::Auto) return settings.condense == Condense::Always;
  return !settings.keep_resamples && items >= kMinItemsToCondense;
}

bool is_large_slice(const Bootstrap& settings, double rows, double all_items) {
  return is_worth_condensing(settings, all_items) &&
         (settings.condense == Condense::Always || rows >= kMinRowsInSlice);
}

i64 most_buckets(i64 slices) {
  const auto in_cache = static_cast<i64>(std::bit_floor(static_cast<u64>(kSlotsInCache / slices)));
  return std::clamp(in_cache, 2 * kFewestBuckets, kMostBuckets);
}

bool has_small_counts(const PreparedData& data) {
  return static_cast<double>(data.total_rows) <= kMaxMeanCount * static_cast<double>(data.rows) &&
         data.max_count <= kMaxCount;
}

CondenseRule::CondenseRule(const SamplingDesign& design, const SampleSizes& sizes)
    : design_(design), sizes_(sizes) {
  double large_slices = 0;
  for (i64 slice = 0; slice < design.slicing.size; ++slice) {
    const double own = sizes.total(slice).rows;
    items_ += own * static_cast<double>(design.data.columns());
    if (own < kMinRowsInSlice) continue;
    mean_rows_ += own;
    ++large_slices;
  }
  mean_rows_ /= std::max(large_slices, 1.0);
  const auto suited =
      static_cast<i64>(std::bit_floor(static_cast<u64>(mean_rows_ / kRowsPerBucket)));
  buckets_.size = std::clamp(suited, kFewestBuckets, most_buckets(design.slicing.size));
  // A few clusters get a bucket each, which leaves their resamples exactly as they are.
  const i64 few = is_forced() ? i64{kFewClusters} : std::min<i64>(4 * buckets_.size, kFewClusters);
  if (design.clusters && design.clusters->size <= few) buckets_ = {design.clusters->size, false};
}

Flags CondenseRule::large(Range slices) const {
  return flags_where(slices, [&](i64 slice) { return is_large(slice); });
}

Flags CondenseRule::into_buckets(Range slices, i64 cells, i64 sharing) const {
  const bool fits = cells * buckets_.size <= kMaxBucketSums && has_small_counts();
  return flags_where(slices, [&](i64 slice) {
    if (!fits || !is_large(slice)) return false;
    const bool saves_time = sharing == 1 || sizes_.total(slice).rows >=
                                                static_cast<double>(sharing * buckets_.size) / 2;
    const bool is_sound = !buckets_.are_hashed || !is_below(sizes_.all_clusters(slice), kMinUnits);
    return is_forced() || (saves_time && is_sound);
  });
}

bool CondenseRule::prefers_blocks() const {
  return design_.slicing.is_whole() || mean_rows_ >= kRowsForBlocks || !has_small_counts();
}

Flags CondenseRule::into_blocks(Range slices, Resolution resolution) const {
  return flags_where(slices, [&](i64 slice) {
    if (!is_large(slice) || design_.clusters) return false;
    const double smallest = sizes_.smallest_class(slice);
    const double entries = design_.collapses_ranking() ? 2 * smallest : sizes_.total(slice).rows;
    const double min_entries =
        resolution == Resolution::Coarse ? kMinEntriesForCoarseBlocks : kMinEntriesForFineBlocks;
    return is_forced() || (!is_below(smallest, kMinUnits) && !is_below(entries, min_entries));
  });
}

bool CondenseRule::has_small_counts() const {
  return design_.counts_are_weights() || host::has_small_counts(design_.data);
}

}  // namespace bulkmetrics::host
