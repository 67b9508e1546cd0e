#pragma once

#include "kernels/requests.hpp"

namespace bulkmetrics::kernels {

/// Reads the score of an entry back from whatever the ranking kept.
struct ScoreReader {
  const u32* narrow_keys;
  const u64* wide_keys;
  const i64* order;
  Items items;
  Coder coder;
  int code_bits;

  BM_INLINE u64 ordinal(i64 entry) const {
    if (narrow_keys == nullptr && wide_keys == nullptr)
      return items[order != nullptr ? order[entry] : entry].ordinal;
    const u64 key = narrow_keys != nullptr ? narrow_keys[entry] : wide_keys[entry];
    return coder.decode(key >> 1 & ((u64{1} << code_bits) - 1));
  }

  BM_INLINE double operator()(i64 entry) const {
    return number_of(ordinal(entry), items.scores.type);
  }
};

inline ScoreReader score_reader(const Ranking& ranking) {
  const Coder coder(ranking.request.stats);
  return {ranking.narrow_keys.data(),
          ranking.wide_keys.data(),
          ranking.items.data(),
          ranking.request.items,
          coder,
          coder.bits()};
}

}  // namespace bulkmetrics::kernels
