// The slopes of a tile of a ranking, where one thread walks it in strips and has room for a table.
#pragma once

#include "kernels/common/bucket_tables.hpp"
#include "kernels/common/slopes.hpp"
#include "kernels/stages/walk.hpp"

namespace bulkmetrics::kernels {

/// Some neighbouring entries, and the tie groups that end among them. Each step is a loop of its
/// own without a branch, which no processor could predict.
struct Strip {
  static constexpr int kSize = 128;

  // For each entry, the place of its slope: its group's number, plus `kSize` for a positive.
  u16 slope_of[kSize];
  int groups = 0;
  // The weight of each class above each group, and then above the next entry.
  double positives[kSize + 1];
  double negatives[kSize + 1];
  double slopes[2 * kSize];
  double repeats[2 * kSize];

  /// `above` is the weight above the entries, and `closed` the part of it in finished tie groups.
  BM_INLINE void read(const RankedEntries& ranked, Range entries, ClassSums<double>& above,
                      ClassSums<double>& closed) {
    if (ranked.units.weight == nullptr && ranked.units.size == nullptr) {
      count_rows(ranked.marks, entries, above);
    } else {
      add_weights(ranked, entries, above);
    }
    positives[0] = closed.positives;
    negatives[0] = closed.negatives;
    closed = {positives[groups], negatives[groups]};
  }

  BM_INLINE void add_weights(const RankedEntries& ranked, Range entries, ClassSums<double>& above) {
    ClassSums<double> running = above;
    int ended = 0;
    for (int place = 0; place < entries.size(); ++place) {
      const i64 entry = entries.begin + place;
      const Mark mark = mark_of(ranked.marks, entry);
      double weight = ranked.units.weight_of(entry);
      if (ranked.units.size != nullptr) weight *= static_cast<double>(ranked.units.size[entry]);
      const double of_positive = weight * static_cast<i32>(mark.positive);
      running = running + ClassSums<double>{of_positive, weight - of_positive};
      positives[ended + 1] = running.positives;
      negatives[ended + 1] = running.negatives;
      slope_of[place] = static_cast<u16>(ended + mark.positive * kSize);
      ended += static_cast<int>(mark.ends_group);
    }
    groups = ended;
    above = running;
  }

  /// The same for rows of weight 1. One integer counts the rows, and above them the positives.
  BM_INLINE void count_rows(const MarkWord* marks, Range entries, ClassSums<double>& above) {
    constexpr u32 kRows = 0xffff;
    u32 through[kSize];
    u32 running = 0;
    u32 ended = 0;
    for (i64 entry = entries.begin; entry < entries.end;) {
      u32 positive = marks[word_of(entry)].positive >> bit_of(entry);
      u32 ends = marks[word_of(entry)].ends_group >> bit_of(entry);
      const i64 end = min(entry - bit_of(entry) + kMarksPerWord, entries.end);
      for (; entry < end; ++entry, positive >>= 1, ends >>= 1) {
        through[ended] = running += 1 + (positive & 1) * (kRows + 1);
        slope_of[entry - entries.begin] = static_cast<u16>(ended + (positive & 1) * kSize);
        ended += ends & 1;
      }
    }
    const auto after = [start = above](u32 counts) {
      const auto own = static_cast<i32>(counts / (kRows + 1));
      return start + ClassSums<double>{static_cast<double>(own),
                                       static_cast<double>(static_cast<i32>(counts & kRows) - own)};
    };
    groups = static_cast<int>(ended);
    for (int group = 0; group < static_cast<int>(ended); ++group) {
      positives[group + 1] = after(through[group]).positives;
      negatives[group + 1] = after(through[group]).negatives;
    }
    above = after(running);
  }

  template <StepKind kKind>
  BM_INLINE void find_slopes(StepMetric metric, ClassSums<double> total,
                             ClassSums<double>& passed) {
    double higher[2][kSize];
    const int size = groups;
    for (int group = 0; group < size; ++group) {
      const ClassSums<double> above{positives[group], negatives[group]};
      const ClassSums<double> through{positives[group + 1], negatives[group + 1]};
      const Slopes found = slopes_of<kKind>({above, through - above, total}, metric);
      slopes[group] = found.tied.of_class.negatives;
      slopes[kSize + group] = found.tied.of_class.positives;
      repeats[group] = 0;
      repeats[kSize + group] = found.tied.repeat;
      higher[0][group] = found.higher.negatives;
      higher[1][group] = found.higher.positives;
    }
    if (kKind == StepKind::PartialAuc && metric.bound == 1) return;  // Its slopes are whole.
    ClassSums<double> running = passed;
    for (int group = 0; group < size; ++group) {
      running = running + ClassSums<double>{higher[1][group], higher[0][group]};
      slopes[group] -= running.negatives;
      slopes[kSize + group] -= running.positives;
    }
    passed = running;
  }
};

/// A thread that has a table adds to it as it walks, and completes the slopes there afterwards.
struct IntoTable {
  RankedEntries ranked;
  BucketTables tables;
  Sums* table = nullptr;

  BM_INLINE IntoTable starting(const Tile& tile) const {
    Sums* own = tables.of_tile(tile.index);
    for (i64 slot = 0; slot < tables.slots(); ++slot) own[slot] = {};
    return {ranked, tables, own};
  }
  /// Calls `loop` with this sink, or with a faster one for rows of weight 1 that have a bucket.
  template <class Loop>
  void with_loop(const Loop& loop) const {
    const u16* bucket = ranked.units.bucket;
    if (bucket == nullptr || ranked.units.weight != nullptr) return loop(*this);
    loop([bucket, own = table](i64 entry, u32 positive, double slope, double repeat) {
      add(own[bucket[entry]], positive, 1, influence_of(1, slope, repeat));
    });
  }
  /// The terms are those of `InfluenceSums`.
  BM_INLINE static void add(Sums& sums, u32 positive, double weight, double influence) {
    double* of_class = &sums.of[1 - positive];
    of_class[0] += weight;
    of_class[2] += influence;
  }
  BM_INLINE void operator()(i64 entry, u32 positive, double slope, double repeat) const {
    const double weight = ranked.units.weight_of(entry);
    const UnitRun run = ranked.units.run(entry, 0);
    for (i64 unit = 0; unit < run.size; ++unit)
      add(table[tables.buckets.of(run.key + unit)], positive, weight,
          influence_of(weight, slope, repeat));
  }

  /// Adds entries that share one slope.
  BM_INLINE void add_tied(Range tied, const Slope& slope) const {
    for (i64 entry = tied.begin; entry < tied.end; ++entry) {
      const bool positive = mark_of(ranked.marks, entry).positive != 0;
      (*this)(entry, positive ? 1 : 0, slope.of_class.of(positive), positive ? slope.repeat : 0);
    }
  }
};

/// Adds the relative influence of each entry whose tie group ends in the tile to its table.
template <StepKind kKind>
struct SlopeTiles {
  RankedEntries ranked;
  ScannedTallies tallies;
  StepMetric metric;
  IntoTable sink;
  PassedTerms* passed;
  TileEdges* edges;

  BM_INLINE void operator()(const Tile& tile, i64 /*lane*/, const ObservedDraws& /*draws*/) const {
    constexpr int kSize = Strip::kSize;
    const IntoTable own = sink.starting(tile);
    const Position start = tallies.position(tile, 0);
    ClassSums<double> closed = start.above;
    ClassSums<double> above = start.above + start.open;
    ClassSums<double> terms;
    TileEdges found{{}, tile.entries.begin};
    Strip strip;
    for (i64 first = tile.entries.begin; first < tile.entries.end; first += kSize) {
      const Range entries{first, min(first + kSize, tile.entries.end)};
      strip.read(ranked, entries, above, closed);
      if (strip.groups == 0) continue;
      strip.find_slopes<kKind>(metric, start.total, terms);
      const Slope top{{strip.slopes[kSize], strip.slopes[0]}, strip.repeats[kSize]};
      if (found.tail == tile.entries.begin) found.first = top;
      own.add_tied({found.tail, first}, top);
      found.tail = after_last_group_end(ranked.marks, entries);
      own.with_loop([&](const auto& add) {
        for (i64 entry = first, end = found.tail; entry < end; ++entry) {
          const u32 place = strip.slope_of[entry - first];
          add(entry, place / kSize, strip.slopes[place], strip.repeats[place]);
        }
      });
    }
    passed[tile.index] = {terms, found.tail > tile.entries.begin ? 1 : 0};
    edges[tile.index] = found;
  }
};

}  // namespace bulkmetrics::kernels
