// Ranking class scores without sorting them all. With K classes only one score in K is a positive,
// so those are sorted and every other score is counted into a gap between them.
#pragma once

#include <utility>

#include "requests.hpp"
#include "stages/executor.hpp"

namespace bulkmetrics::kernels {

/// Each positive owns three entries: the negatives just above it, itself, and the negatives tied
/// with it. One more entry closes each segment.
constexpr i64 kEntriesPerPositive = 3;
constexpr i64 kGuidesPerPositive = 4;

/// One segment's positives, and an index that takes a code close to its place among them.
struct PlacedSegment {
  Range positives;
  u64 first_code;
  u64 last_code;
  int shift;  // A code's guide is (code - first_code) >> shift.
};

struct Places {
  const PlacedSegment* segments;
  const u64* codes;   // Of the positives, sorted within each segment.
  const i64* guides;  // The first positive at or past each guide.

  BM_INLINE static i64 first_entry(i64 positive, i64 segment) {
    return kEntriesPerPositive * positive + segment;
  }

  BM_INLINE i64 entry_of(i64 segment, u64 code) const {
    const PlacedSegment& own = segments[segment];
    if (own.positives.size() == 0 || code > own.last_code) {
      return first_entry(own.positives.end, segment);
    }
    const u64 guide = (greater(code, own.first_code) - own.first_code) >> own.shift;
    i64 place = guides[kGuidesPerPositive * own.positives.begin + guide];
    // Most guides span a positive or none. Galloping bounds the cost where they crowd.
    i64 stride = 1;
    while (codes[lesser(place + stride - 1, own.positives.end - 1)] < code) {
      place += stride;
      stride *= 2;
    }
    place = partition_index(place, lesser(place + stride - 1, own.positives.end - 1),
                            [&](i64 positive) { return codes[positive] < code; });
    return first_entry(place, segment) + (codes[place] == code ? 2 : 0);
  }
};

/// The codes of each row's own class score, by segment and falling score.
struct SortedPositives {
  Array<u64> codes;
  Array<i64> rows;
  std::vector<i64> offsets;
};

template <class Exec>
SortedPositives sort_positives(Exec& exec, Items items, Coder coder) {
  const i64 rows = items.scores.rows;
  const int code_bits = coder.bits();
  const int key_bits = bits_for(items.segments() - 1) + code_bits;
  SortedPositives sorted;
  sorted.rows = indices_of(
      exec, sort_indices(exec, rows, key_bits, [=] BM_LAMBDA(i64 row, int skipped) {
        const Item item = items.own(row);
        const WideKey key = WideKey(item.segment) << code_bits | coder.encode(item.ordinal);
        return static_cast<u64>(key >> skipped);
      }));
  const i64* row = sorted.rows.data();
  sorted.codes = tabulate<u64>(
      exec, rows, [=] BM_LAMBDA(i64 place) { return coder.encode(items.own(row[place]).ordinal); });
  sorted.offsets = segment_offsets(exec, rows, items.segments(), [=] BM_LAMBDA(i64 place) {
    return items.own(row[place]).segment;
  });
  return sorted;
}

template <class Exec>
Array<PlacedSegment> describe_segments(Exec& exec, const SortedPositives& sorted) {
  const Array<i64> offsets(exec.memory(), sorted.offsets);
  const i64* offset = offsets.data();
  const u64* codes = sorted.codes.data();
  return tabulate<PlacedSegment>(exec, offsets.size() - 1, [=] BM_LAMBDA(i64 segment) {
    PlacedSegment own{{offset[segment], offset[segment + 1]}, 0, 0, 0};
    if (own.positives.size() == 0) return own;
    own.first_code = codes[own.positives.begin];
    own.last_code = codes[own.positives.end - 1];
    const auto guides = static_cast<u64>(kGuidesPerPositive * own.positives.size());
    while ((own.last_code - own.first_code) >> own.shift >= guides) ++own.shift;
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

  BM_INLINE Increment operator()(i64 row, i64 column) const {
    const i64 segment = items.first_segment(row) + (items.layout == Layout::Pooled ? 0 : column);
    const u64 code = coder.encode(reader.ordinal(row * items.scores.columns + column));
    // A positive finds itself as a tie, and goes one entry before its tied negatives.
    const i64 entry = places.entry_of(segment, code) - (items.label[row] == column ? 1 : 0);
    return {entry, count != nullptr ? count[row] : 1};
  }
};

template <class Exec>
Ranking place(Exec& exec, const RankRequest& request) {
  const Items items = request.items;
  const Coder coder(request.survey);
  const i64 segment_count = items.segments();
  const SortedPositives sorted = sort_positives(exec, items, coder);
  const Array<PlacedSegment> placed = describe_segments(exec, sorted);
  const PlacedSegment* segments = placed.data();
  const u64* codes = sorted.codes.data();
  const i64* row = sorted.rows.data();

  const Array<i64> guides =
      tabulate<i64>(exec, kGuidesPerPositive * items.scores.rows, [=] BM_LAMBDA(i64 slot) {
        const PlacedSegment own = segments[items.own(row[slot / kGuidesPerPositive]).segment];
        const auto guide = static_cast<u64>(slot - kGuidesPerPositive * own.positives.begin);
        return partition_index(own.positives.begin, own.positives.end, [&](i64 positive) {
          return (codes[positive] - own.first_code) >> own.shift < guide;
        });
      });

  Ranking ranking;
  ranking.request = request;
  Entries& entries = ranking.sorted;
  for (i64 segment = 0; segment <= segment_count; ++segment) {
    entries.offsets.push_back(Places::first_entry(sorted.offsets[segment], segment));
  }
  const Places places{segments, codes, guides.data()};
  entries.size = with_reader(items.scores, [&](auto reader) {
    return exec.histogram(
        items.scores.rows, items.scores.columns, entries.offsets.back(),
        PlaceItems<decltype(reader)>{reader, items, coder, places, request.units.size});
  });

  // Equal positives were all counted at the first of them, so the rest are empty and harmless.
  entries.marks = exec.pack_marks(entries.offsets.back(), [=] BM_LAMBDA(i64 entry) {
    const i64 segment = partition_index(0, segment_count, [&](i64 other) {
      return Places::first_entry(segments[other].positives.end, other + 1) <= entry;
    });
    const bool positive = (entry - segment) % kEntriesPerPositive == 1;
    return Mark{positive, !positive};
  });
  return ranking;
}

}  // namespace bulkmetrics::kernels
