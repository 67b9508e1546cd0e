// A ranking reduced to two bits an entry.
#pragma once

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

constexpr int kMarksPerWord = 32;

/// Each is 0 or 1. A loop over pairs of bools would not vectorise.
struct Mark {
  u32 positive;
  u32 ends_group;  // The next entry has a lower score or lies in another segment.
};

/// The marks of 32 consecutive entries, the first in the lowest bit.
struct alignas(8) MarkWord {
  u32 positive;
  u32 ends_group;
};

BM_INLINE i64 words_for(i64 entries) { return divide_up(entries, kMarksPerWord); }
BM_INLINE i64 word_of(i64 entry) { return entry >> 5; }
BM_INLINE int bit_of(i64 entry) { return static_cast<int>(entry & (kMarksPerWord - 1)); }

/// The bits of the entries that precede `entry` in its word.
BM_INLINE u32 bits_before(i64 entry) { return (u32{1} << bit_of(entry)) - 1; }

BM_INLINE Mark mark_of(const MarkWord* marks, i64 entry) {
  const MarkWord word = marks[word_of(entry)];
  return {word.positive >> bit_of(entry) & 1, word.ends_group >> bit_of(entry) & 1};
}

/// The pairs of a word's entries in which a positive comes before a negative.
BM_INLINE u32 pairs_in_order(u32 positive) {
  // The places of the negatives add up to those pairs and the pairs of two negatives.
  const u32 negative = ~positive;
  const int places = count_ones(negative & 0xAAAAAAAAU) + 2 * count_ones(negative & 0xCCCCCCCCU) +
                     4 * count_ones(negative & 0xF0F0F0F0U) +
                     8 * count_ones(negative & 0xFF00FF00U) +
                     16 * count_ones(negative & 0xFFFF0000U);
  return places - count_ones(negative) * (count_ones(negative) - 1) / 2;
}

/// The first entry of a non-empty range that ends a tie group, or the range's end.
BM_INLINE i64 first_group_end(const MarkWord* marks, Range range) {
  i64 word = word_of(range.begin);
  u32 ends = marks[word].ends_group & ~bits_before(range.begin);
  while (ends == 0 && word < word_of(range.end - 1)) ends = marks[++word].ends_group;
  return ends == 0 ? range.end : min(range.end, word * kMarksPerWord + lowest_one(ends));
}

/// The entry after the last of a non-empty range that ends a tie group, or the range's begin.
BM_INLINE i64 after_last_group_end(const MarkWord* marks, Range range) {
  i64 word = word_of(range.end - 1);
  u32 ends = marks[word].ends_group & (bits_before(range.end - 1) << 1 | 1);
  while (ends == 0 && word > word_of(range.begin)) ends = marks[--word].ends_group;
  return ends == 0 ? range.begin : max(range.begin, word * kMarksPerWord + highest_one(ends) + 1);
}

}  // namespace bulkmetrics::kernels
