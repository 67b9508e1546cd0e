#include "aggregate/condense_rule.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::kHashedBuckets;

/// Blocks save time only if more entries than these would be drawn otherwise.
constexpr double kMinEntriesForCoarseBlocks = 4000;
constexpr double kMinEntriesForFineBlocks = 1 << 19;
/// A row with a count is put into buckets one unit at a time, which is too slow for large counts.
constexpr i64 kMaxMeanCount = 64;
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

bool is_worth_condensing(const Bootstrap& settings, double units) {
  if (settings.resamples == 0 || settings.scheme != Scheme::Poisson) return false;
  if (settings.condense != Condense::Auto) return settings.condense == Condense::Always;
  return !settings.keep_resamples && units >= kMinUnitsPerBucket * kHashedBuckets;
}

Flags CondenseRule::large(Range slices) const {
  return flags_where(slices, [&](i64 slice) { return is_large(slice); });
}

Flags CondenseRule::sums_into_buckets(Range slices, i64 cells) const {
  // Every multilabel row is in each cell. In other tasks the cells share the rows.
  const i64 sharing = has_flag_per_class(design_.data.task) ? 1 : cells;
  const double min_rows = kMinUnitsPerBucket * static_cast<double>(buckets() * sharing);
  return flags_where(slices, [&](i64 slice) {
    const bool is_sound = buckets() != kHashedBuckets || has_enough_of_each_class(slice);
    return is_large(slice) && buckets_fit(cells) &&
           (is_forced() || (is_sound && sizes_.total(slice).rows >= min_rows));
  });
}

Flags CondenseRule::influences_into_buckets(Range slices, i64 segments) const {
  return flags_where(slices, [&](i64 slice) { return is_large(slice) && buckets_fit(segments); });
}

Flags CondenseRule::into_blocks(Range slices, Resolution resolution) const {
  return flags_where(slices, [&](i64 slice) {
    if (!is_large(slice) || design_.clusters) return false;
    const double entries =
        design_.collapses_ranking() ? 2 * sizes_.smallest_class(slice) : sizes_.total(slice).rows;
    const double min_entries =
        resolution == Resolution::Coarse ? kMinEntriesForCoarseBlocks : kMinEntriesForFineBlocks;
    return is_forced() || (has_enough_of_each_class(slice) && !is_below(entries, min_entries));
  });
}

i64 CondenseRule::buckets() const {
  const std::optional<Clusters>& clusters = design_.clusters;
  return clusters && clusters->size <= i64{kFewClusters} ? clusters->size : kHashedBuckets;
}

bool CondenseRule::buckets_fit(i64 cells) const {
  const PreparedData& data = design_.data;
  const bool has_small_counts =
      data.total_rows / kMaxMeanCount <= data.rows && data.max_count <= kMaxCount;
  return cells * buckets() <= kMaxBucketSums && (design_.counts_are_weights() || has_small_counts);
}

bool CondenseRule::has_enough_of_each_class(i64 slice) const {
  return !is_below(sizes_.limiting_size(slice), kMinUnitsToCondense);
}

}  // namespace bulkmetrics::host
