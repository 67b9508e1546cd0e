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

template <class Exec>
SortedItems sorted_items(Exec& exec, const Ranking& ranking) {
  const i64 size = ranking.request.items.size();
  const DataType type = sorted_type(ranking.request.items.scores.type);
  SortedItems sorted{{exec.memory(), size * size_of(type)}, {exec.memory(), size}};
  const ScoreReader score_of = score_reader(ranking);
  const MarkWord* marks = ranking.sorted.marks.data();
  void* scores = sorted.scores.data();
  u8* positive = sorted.positive.data();
  exec.for_each(size, [=] BM_LAMBDA(i64 entry) {
    positive[entry] = mark_of(marks, entry).positive ? 1 : 0;
    const u64 ordinal = score_of.ordinal(entry);
    if (type == DataType::Float32) {
      static_cast<float*>(scores)[entry] = static_cast<float>(number_of(ordinal, type));
    } else if (type == DataType::Float64) {
      static_cast<double*>(scores)[entry] = number_of(ordinal, type);
    } else {
      static_cast<u64*>(scores)[entry] = ordinal - ordinal_of_zero(type);
    }
  });
  return sorted;
}

}  // namespace bulkmetrics::kernels
