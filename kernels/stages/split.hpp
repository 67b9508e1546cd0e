// What cutting a ranking into score ranges takes: a sample of its items, and the items in order.
#pragma once

#include "kernels/stages/executor.hpp"
#include "kernels/stages/score_reader.hpp"

namespace bulkmetrics::kernels {

/// One item from each of `size` equal stretches. Its place there is random, so that no period in
/// the rows or columns can hide the others.
template <class Exec>
std::vector<Item> sample(Exec& exec, Items items, i64 size) {
  const i64 stride = items.size() / size;
  const i64 longer = items.size() % size;
  return tabulate<Item>(exec, size,
                        [=] BM_LAMBDA(i64 index) {
                          const i64 length = stride + (index < longer ? 1 : 0);
                          return items[index * stride + min(index, longer) +
                                       philox(0, index, 0, 0)[0] % length];
                        })
      .to_host();
}

/// The usual keys of float32 scores, in a form that vectorises.
struct NarrowItem {
  const u32* keys;
  Coder coder;
  u32 code_mask;
  float* scores;
  u8* positive;

  BM_INLINE void operator()(i64 entry) const {
    const u32 key = keys[entry];
    scores[entry] = float_of(coder.decode(key >> 1 & code_mask));
    positive[entry] = static_cast<u8>(~key & 1);
  }
};

template <class Exec>
SortedItems sorted_items(Exec& exec, const Ranking& ranking) {
  const i64 size = ranking.sorted.offsets.entries.end;
  const DataType type = sorted_type(ranking.request.items.scores.type);
  SortedItems sorted{{exec.memory(), size * size_of(type)}, {exec.memory(), size}};
  const ScoreReader score_of = score_reader(ranking);
  const MarkWord* marks = ranking.sorted.marks.data();
  void* scores = sorted.scores.data();
  u8* positive = sorted.positive.data();
  if (type == DataType::Float32 && score_of.narrow_keys != nullptr) {
    const u32 code_mask = (u32{1} << score_of.code_bits) - 1;
    exec.for_each_vectorised(size, NarrowItem{score_of.narrow_keys, score_of.coder, code_mask,
                                              static_cast<float*>(scores), positive});
    return sorted;
  }
  exec.for_each(size, [=] BM_LAMBDA(i64 entry) {
    positive[entry] = mark_of(marks, entry).positive ? 1 : 0;
    const u64 ordinal = score_of.ordinal(entry);
    if (type == DataType::Float32) {
      static_cast<float*>(scores)[entry] = float_of(static_cast<u32>(ordinal));
    } else if (type == DataType::Float64) {
      static_cast<double*>(scores)[entry] = number_of(ordinal, type);
    } else {
      static_cast<u64*>(scores)[entry] = ordinal - ordinal_of_zero(type);
    }
  });
  return sorted;
}

}  // namespace bulkmetrics::kernels
