// Collapsing: rows that no ranking metric can tell apart become one entry with one Poisson count.
// Those are the positives of a tie group, the negatives tied with them, and all the negatives
// between two such groups.
#pragma once

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

/// A bit for each row that is the last of its entry, and one word of zeros beyond.
template <class Exec>
Array<u32> find_cuts(Exec& exec, const MarkWord* marks, i64 rows, const Array<i64>& offsets,
                     bool starts_among_positives) {
  const i64 words = words_for(rows);
  const Array<i64> group_starts = prefixes(
      exec, words,
      [=] BM_LAMBDA(i64 word) {
        const u32 ends = marks[word].ends_group;
        return ends == 0 ? 0 : word * kMarksPerWord + highest_one(ends) + 1;
      },
      Maximum{});
  const i64* start_of_open_group = group_starts.data();

  Array<u32> cuts = tabulate<u32>(exec, words + 1, [=] BM_LAMBDA(i64 word) {
    if (word == words) return u32{0};
    const MarkWord own = marks[word];
    const u32 next = word + 1 < words ? marks[word + 1].positive : 0;
    const u32 label_changes = own.positive ^ (own.positive >> 1 | next << 31);
    // Positives come first, so a group has some if it starts with one. A 1 added at such a start
    // carries up to the group's end.
    const i64 open = start_of_open_group[word];
    const bool open_has_some =
        mark_of(marks, open).positive || (open == 0 && starts_among_positives);
    const u32 starts = (own.ends_group << 1 & own.positive) | (open_has_some ? 1 : 0);
    return label_changes | ((~own.ends_group + starts) & own.ends_group);
  });

  u32* cut = cuts.data();
  const i64* offset = offsets.data();
  exec.for_each(offsets.size(), [=] BM_LAMBDA(i64 segment) {
    const i64 last = offset[segment] - 1;
    if (last >= 0) atomic_or(cut[word_of(last)], u32{1} << bit_of(last));
  });
  return cuts;
}

template <class Exec>
Entries collapse(Exec& exec, const Entries& sorted, bool starts_among_positives) {
  const i64 rows = sorted.offsets.entries.end;
  const MarkWord* marks = sorted.marks.data();
  const Array<i64>& offsets = sorted.offsets.starts;
  const Array<u32> cuts = find_cuts(exec, marks, rows, offsets, starts_among_positives);
  const u32* cut = cuts.data();
  const Array<i64> entries_before =
      prefixes(exec, words_for(rows), [=] BM_LAMBDA(i64 word) { return count_ones(cut[word]); });
  const i64* before = entries_before.data();

  Entries entries;
  const i64* offset = offsets.data();
  Array<i64> starts = tabulate<i64>(exec, offsets.size(), [=] BM_LAMBDA(i64 segment) {
    const i64 row = offset[segment];
    return before[word_of(row)] + count_ones(cut[word_of(row)] & bits_before(row));
  });
  const i64 size = starts.fetch(sorted.offsets.segments());
  entries.offsets = {std::move(starts), {0, size}};

  // Each entry starts where the one before it was cut, and takes the marks of its last row.
  entries.rank = Array<i64>(exec.memory(), size + 1);
  i64* rank = entries.rank.data();
  exec.for_each(words_for(rows), [=] BM_LAMBDA(i64 word) {
    if (word == 0) rank[0] = 0;
    i64 entry = before[word];
    for (u32 left = cut[word]; left != 0; left &= left - 1) {
      rank[++entry] = word * kMarksPerWord + lowest_one(left) + 1;
    }
  });
  entries.marks = exec.pack_marks(size, [=] BM_LAMBDA(i64 entry, bool /*is_last*/) {
    return mark_of(marks, rank[entry + 1] - 1);
  });

  // With counts, ranks are those of the expanded table, which so gets the very same resamples.
  if (const i64* count = sorted.size.data()) {
    const Array<i64> expanded = prefixes(exec, rows, [=] BM_LAMBDA(i64 row) { return count[row]; });
    const i64* expanded_rank = expanded.data();
    exec.for_each(size + 1, [=] BM_LAMBDA(i64 entry) { rank[entry] = expanded_rank[rank[entry]]; });
  }
  return entries;
}

}  // namespace bulkmetrics::kernels
