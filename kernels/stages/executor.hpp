// The stages in this folder are written once, over an executor that supplies these primitives.
// `f` is a functor or a BM_LAMBDA that runs in the executor's memory.
//
//   memory()                       the `Memory` that arrays come from
//   for_each(n, f, cost = 1)       f(i) for each i, in any order; a call handles `cost` rows
//   for_each_vectorised(n, f)      the same, with the widest instructions that the machine has
//   for_each_pair(n, m, f, cost)   f(i, j) for each i < n and j < m
//   for_each_team(n, f, cost)      the same as f(i, team); see common/team.hpp
//   reduce<T>(n, f)                T{} + f(0) + ..., where + is exact and commutative
//   scan(array, op)                in place, exclusive, from 0
//   histogram(n, m, bins, f)       adds up the `Increment`s f(i, j) for i < n and j < m
//   count_runs(n, length, bins, f) counts the bins f(i) in each of n runs of indices
//   count_byte_cells(cells)        the rows in each cell, where the codes are one or two bytes
//   fill_tables(tables, entries)   adds each entry to its cell in every table of losses
//   indices_where(flags)           the places of the flags that are set, in order
//   sort<Key>(n, low, high, f)     the keys f(i), stably by bits [low, high); none is set above
//   sort_tagged(n, bits, f)        the `TaggedKey`s f(i), by their keys of that many bits
//   group_by_tag(keys, bits)       a copy of `TaggedKeys`, stably by their tags of that many bits
//   pack_marks(n, f)               the `Mark`s f(i, whether i is the last), 32 to a word
//   for_each_tile(tiles, draw, f)  f(tile, first lane, draws) for each block of lanes
//   for_each_resampled_tile        the same, for draws other than the observed data
//   walk_tiles<Draws>(tiles, f)    f(tile, 0, Draws{}), for draws that need no random numbers
//   sum_tiles(tiles, f, out)       each tile's sum of f(tile, entry), in a fixed order
//   bucket_tiles(tiles, f, tables) the same in a table, of the `Share`s f.share(tile, entry)
//   multiply(product)              the `BucketProduct` of sums and counts
//   attach_tables(draw)            points it at the Poisson tables
//   tile_size(entries, lanes)      entries a tile should hold
//   entries_per_table(n, slots)    the same, if each tile fills a table
//   lanes_at_once(tiles)           resamples that one pass over the tiles may take
//   tally_budget()                 tiles x lanes to hold at once
//   drawn_counts()                 the buckets' counts that were drawn last in this evaluation
//   kHasWarps                      whether a team is a warp, whose threads have no room for tables
//   kWalkOverProduct               the time of walking an entry over that of resampling a bucket
//   begin_stage(name), end_stage() bracket a stage for profilers
#pragma once

#include <tuple>
#include "kernels/common/bucket_tables.hpp"
#include "kernels/common/team.hpp"
#include "kernels/requests.hpp"

namespace bulkmetrics::kernels {

struct Increment {
  i64 bin;
  i64 amount;
};

/// A histogram's functor may instead return the start of a search, and overload this to finish it.
/// Many searches are then started before the first is finished, so that their loads overlap.
template <class F>
BM_INLINE Increment finish(const F& /*f*/, Increment increment) {
  return increment;
}

/// A functor of `reduce` or `count_runs` that reads two columns of bytes, or one twice. A GPU then
/// loads many bytes at once, which it must to reach the speed of its memory.
template <class F>
struct OfBytes {
  const u8* first;
  const u8* second;
  F f;

  BM_INLINE auto operator()(i64 index) const { return f(first[index], second[index]); }
};

template <class F>
OfBytes<F> of_bytes(const void* first, const void* second, const F& f) {
  return {static_cast<const u8*>(first), static_cast<const u8*>(second), f};
}

/// The most cells that `count_byte_cells` takes.
constexpr i64 kMaxByteCells = 8192;

struct DrawnCounts {
  std::tuple<DrawKind, u64, i64, i64, bool> of;  // Their kind, seed, lanes and buckets.
  Array<u8> counts;
};

struct TaggedKey {
  u32 key;
  u8 tag;
};

template <class T, class F>
struct Store {
  T* target;
  F f;

  BM_INLINE void operator()(i64 index) const { target[index] = f(index); }
};

/// The array of f(0) to f(size - 1).
template <class T, class Exec, class F>
Array<T> tabulate(Exec& exec, i64 size, const F& f, i64 cost = 1) {
  Array<T> values(exec.memory(), size);
  exec.for_each(size, Store<T, F>{values.data(), f}, cost);
  return values;
}

/// The same for a loop over rows that gains from SIMD, and is worth compiling for each kind.
template <class T, class Exec, class F>
Array<T> tabulate_vectorised(Exec& exec, i64 size, const F& f) {
  Array<T> values(exec.memory(), size);
  exec.for_each_vectorised(size, Store<T, F>{values.data(), f});
  return values;
}

template <class T, class Exec>
Array<T> filled(Exec& exec, i64 size, T value) {
  return tabulate<T>(exec, size, [=] BM_LAMBDA(i64 /*index*/) { return value; });
}

/// A null array for no values.
template <class T, class Exec>
Array<T> upload_any(Exec& exec, const std::vector<T>& values) {
  return values.empty() ? Array<T>() : Array<T>(exec.memory(), values);
}

template <class F>
struct ZeroAtEnd {
  i64 size;
  F f;

  BM_INLINE i64 operator()(i64 index) const { return index < size ? i64{f(index)} : 0; }
};

/// `op` over the f(j) with j < i, for each i up to and including `size`.
template <class Exec, class F, class Op = WrappingPlus>
Array<i64> prefixes(Exec& exec, i64 size, const F& f, Op op = {}) {
  Array<i64> values = tabulate<i64>(exec, size + 1, ZeroAtEnd<F>{size, f});
  exec.scan(values, op);
  return values;
}

template <class F>
struct FirstInSegment {
  i64 entries;
  i64 segments;
  F segment_of;

  BM_INLINE i64 operator()(i64 segment) const {
    return partition_index_near(even_share(entries, segment, segments), 0, entries,
                                [&](i64 entry) { return segment_of(entry) < segment; });
  }
};

/// Of entries that are sorted by `segment_of`.
template <class Exec, class F>
Offsets segment_offsets(Exec& exec, i64 entries, i64 segments, const F& segment_of) {
  if (segments == 1) return {exec.memory(), {0, entries}};
  constexpr i64 kSearchCost = 64;
  return {tabulate<i64>(exec, segments + 1, FirstInSegment<F>{entries, segments, segment_of},
                        kSearchCost),
          {0, entries}};
}

/// The indices below `size` at which `f` is true, in order.
template <class Exec, class F>
Array<i64> indices_where(Exec& exec, i64 size, const F& f) {
  return exec.indices_where(tabulate<u8>(exec, size, f));
}

template <class F, bool kIsFirst>
struct OrderKey {
  F digits;
  const u64* earlier;
  int skipped_bits;
  int index_bits;

  BM_INLINE u64 operator()(i64 place) const {
    const u64 index = kIsFirst ? place : earlier[place] & ((u64{1} << index_bits) - 1);
    return digits(static_cast<i64>(index), skipped_bits) << index_bits | index;
  }
};

/// Indices sorted by a key. Each word holds an index below the highest bits of its key.
struct Order {
  Array<u64> words;
  int index_bits = 0;
  bool holds_whole_keys = false;

  u64 index_mask() const { return (u64{1} << index_bits) - 1; }
};

/// Sorts indices stably by a key of any width; `digits(index, s)` is that key shifted right by s.
/// The index rides in the low bits of a 64-bit word, so one keys-only sort serves everything, and
/// a key too wide for the rest takes several rounds, lowest digits first.
template <class Exec, class F>
Order sort_indices(Exec& exec, i64 size, int key_bits, const F& digits) {
  Order order{{}, max(bits_for(size - 1), 1), false};
  const int room = 64 - order.index_bits;
  order.holds_whole_keys = key_bits <= room;
  const auto sort_from = [&](int done, const auto& key_of) {
    order.words = exec.template sort<u64>(size, order.index_bits,
                                          order.index_bits + min(room, key_bits - done), key_of);
  };
  sort_from(0, OrderKey<F, true>{digits, nullptr, 0, order.index_bits});
  for (int done = room; done < key_bits; done += room)
    sort_from(done, OrderKey<F, false>{digits, order.words.data(), done, order.index_bits});
  return order;
}

/// The bare indices, in the words' own memory.
template <class Exec>
Array<i64> indices_of(Exec& exec, Order order) {
  u64* words = order.words.data();
  const u64 mask = order.index_mask();
  exec.for_each(order.words.size(), [=] BM_LAMBDA(i64 place) { words[place] &= mask; });
  return std::move(order.words).template as<i64>();
}

}  // namespace bulkmetrics::kernels
