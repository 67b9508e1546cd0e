// Ranking class scores without sorting them all. With K classes only one score in K is a positive,
// so those are sorted and every other score is counted into a gap between them.
#pragma once

#include <utility>

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

/// Each positive owns three entries: the negatives just above it, itself, and the negatives tied
/// with it. One more entry closes each segment.
constexpr i64 kEntriesPerPositive = 3;
constexpr i64 kGuidesPerPositive = 4;

constexpr u64 kSentinel = ~u64{0};

/// Where one segment's codes and guides lie. A guide takes a code close to its place among the
/// positives, and the last one leads past them all.
struct PlacedSegment {
  u64 first_code;
  u32 first_guide;
  u32 last_guide;  // Counted from the first.
  u32 sentinel;
  int shift;

  BM_INLINE u64 guide_of(u64 code) const {
    return min<u64>((max(code, first_code) - first_code) >> shift, last_guide);
  }
};

struct Places {
  const PlacedSegment* segments;
  const u64* codes;   // Of each segment's sorted positives, then a sentinel that no code is above.
  const u32* guides;  // The first code at or past each guide.

  BM_INLINE static i64 first_entry(i64 positive, i64 segment) {
    return kEntriesPerPositive * positive + segment;
  }

  /// Where the search for a code starts.
  BM_INLINE u32 guess(i64 segment, u64 code) const {
    const PlacedSegment& own = segments[segment];
    return guides[own.first_guide + own.guide_of(code)];
  }

  BM_INLINE i64 entry_of(i64 segment, u64 code, i64 place) const {
    const PlacedSegment& own = segments[segment];
    // Most guides span a positive or none, so one step without a branch is nearly always enough.
    place += codes[place] < code ? 1 : 0;
    if (codes[place] < code) {
      i64 stride = 1;
      for (; codes[min<i64>(place + stride, own.sentinel)] < code; stride *= 2) place += stride;
      place = partition_index(place + 1, min<i64>(place + stride, own.sentinel),
                              [&](i64 other) { return codes[other] < code; });
    }
    return first_entry(place - segment, segment) +
           (codes[place] == code && place != own.sentinel ? 2 : 0);
  }
};

/// The codes of each row's own class score, by segment and falling score.
struct SortedPositives {
  Array<u64> codes;
  Offsets offsets;
};

template <class Exec>
SortedPositives sort_positives(Exec& exec, Items items, Coder coder) {
  const i64 rows = items.scores.rows;
  const int code_bits = coder.bits();
  const int key_bits = bits_for(items.segments() - 1) + code_bits;
  SortedPositives sorted;
  const Array<i64> order = indices_of(
      exec, sort_indices(exec, rows, key_bits, [=] BM_LAMBDA(i64 row, int skipped) {
        const Item item = items.own(row);
        const WideKey key = WideKey(item.segment) << code_bits | coder.encode(item.ordinal);
        return static_cast<u64>(key >> skipped);
      }));
  const i64* row = order.data();
  sorted.codes = filled(exec, rows + items.segments(), kSentinel);
  u64* codes = sorted.codes.data();
  exec.for_each(rows, [=] BM_LAMBDA(i64 place) {
    const Item item = items.own(row[place]);
    codes[place + item.segment] = coder.encode(item.ordinal);
  });
  sorted.offsets = segment_offsets(exec, rows, items.segments(), [=] BM_LAMBDA(i64 place) {
    return items.own(row[place]).segment;
  });
  return sorted;
}

template <class Exec>
Array<PlacedSegment> describe_segments(Exec& exec, const SortedPositives& sorted) {
  const i64* offset = sorted.offsets.starts.data();
  const u64* codes = sorted.codes.data();
  return tabulate<PlacedSegment>(exec, sorted.offsets.segments(), [=] BM_LAMBDA(i64 segment) {
    const i64 first = offset[segment] + segment;
    const i64 sentinel = offset[segment + 1] + segment;
    PlacedSegment own{
        codes[first], static_cast<u32>(kGuidesPerPositive * offset[segment] + segment),
        static_cast<u32>(kGuidesPerPositive * (sentinel - first)), static_cast<u32>(sentinel), 0};
    while (sentinel > first &&
           (codes[sentinel - 1] - own.first_code) >> own.shift >= own.last_guide)
      ++own.shift;
    return own;
  });
}

template <class Reader>
struct PlaceItems {
  Reader reader;
  Items items;
  Coder coder;
  Places places;
  const i64* count;

  struct Guess {
    u64 code;
    i64 row;
    i32 column;
    u32 place;
  };

  BM_INLINE i64 segment_of(i64 row, i64 column) const {
    return items.first_segment(row) + (items.layout == Layout::Pooled ? 0 : column);
  }

  BM_INLINE Guess operator()(i64 row, i64 column) const {
    const u64 code = coder.encode(reader.ordinal(row, column, items.scores.columns));
    const u32 place = places.guess(segment_of(row, column), code);
    prefetch(places.codes + place);
    return {code, row, static_cast<i32>(column), place};
  }

  BM_INLINE friend Increment finish(const PlaceItems& job, const Guess& guess) {
    const i64 entry =
        job.places.entry_of(job.segment_of(guess.row, guess.column), guess.code, guess.place);
    // A positive finds itself as a tie, and goes one entry before its tied negatives.
    return {entry - (job.items.label[guess.row] == guess.column ? 1 : 0),
            job.count != nullptr ? job.count[guess.row] : 1};
  }
};

template <class Exec>
Ranking place(Exec& exec, const RankRequest& request) {
  const Items items = request.items;
  const Coder coder(request.stats);
  const i64 segment_count = items.segments();
  const SortedPositives sorted = sort_positives(exec, items, coder);
  const Array<PlacedSegment> placed = describe_segments(exec, sorted);
  const PlacedSegment* segments = placed.data();
  const u64* codes = sorted.codes.data();

  const Array<u32> guides = tabulate<u32>(
      exec, kGuidesPerPositive * items.scores.rows + segment_count, [=] BM_LAMBDA(i64 slot) {
        const PlacedSegment own = segments[partition_index(0, segment_count, [&](i64 other) {
          return segments[other].first_guide + segments[other].last_guide < slot;
        })];
        const auto guide = static_cast<u64>(slot - own.first_guide);
        return static_cast<u32>(
            partition_index(own.sentinel - own.last_guide / kGuidesPerPositive, own.sentinel,
                            [&](i64 place) { return own.guide_of(codes[place]) < guide; }));
      });

  Ranking ranking;
  ranking.request = request;
  Entries& entries = ranking.sorted;
  const i64* positives_before = sorted.offsets.starts.data();
  const i64 size = Places::first_entry(items.scores.rows, segment_count);
  entries.offsets = {tabulate<i64>(exec, segment_count + 1,
                                   [=] BM_LAMBDA(i64 segment) {
                                     return Places::first_entry(positives_before[segment], segment);
                                   }),
                     {0, size}};
  const Places places{segments, codes, guides.data()};
  entries.size = with_reader(items.scores, [&](auto reader) {
    return exec.histogram(
        items.scores.rows, items.scores.columns, size,
        PlaceItems<decltype(reader)>{reader, items, coder, places, request.units.size});
  });

  // Equal positives were all counted at the first of them, so the rest are empty and harmless.
  entries.marks = exec.pack_marks(size, [=] BM_LAMBDA(i64 entry, bool /*is_last*/) {
    const i64 segment = partition_index(0, segment_count, [&](i64 other) {
      return Places::first_entry(segments[other].sentinel - other, other + 1) <= entry;
    });
    const bool positive = (entry - segment) % kEntriesPerPositive == 1;
    return Mark{positive, !positive};
  });
  return ranking;
}

}  // namespace bulkmetrics::kernels
