// Ranking: one sort of all segments by (segment, falling score, positives first).
#pragma once

#include <type_traits>
#include <utility>

#include "requests.hpp"
#include "stages/collapse.hpp"
#include "stages/executor.hpp"

namespace bulkmetrics::kernels {

template <class Key>
BM_INLINE Key rank_key(Key segment, Key code, bool positive, int code_bits) {
  return (segment << code_bits | code) << 1 | (positive ? 0 : 1);
}

/// The key of any item.
template <class Key>
struct ItemKey {
  Items items;
  Coder coder;
  int code_bits;

  BM_INLINE Key operator()(i64 index) const {
    const Item item = items[index];
    return rank_key<Key>(item.segment, coder.encode(item.ordinal), item.positive, code_bits);
  }
};

/// The same key for one dense column of scores, in a form that vectorises.
template <class Key, class Score>
struct ColumnKey {
  const Score* scores;
  const u8* positive;
  const i32* slice;
  Coder coder;
  int code_bits;

  BM_INLINE Key operator()(i64 row) const {
    return rank_key<Key>(slice != nullptr ? slice[row] : 0, coder.encode(ordinal_of(scores[row])),
                         positive[row] != 0, code_bits);
  }
};

/// Reads marks and segments off sorted keys; `key_at(place)` gives the key.
template <class KeyAt>
struct SortedKeys {
  KeyAt key_at;
  int code_bits;

  BM_INLINE Mark operator()(i64 place, bool is_last) const {
    const auto key = key_at(place);
    return {(key & 1) == 0, is_last || (key ^ key_at(place + 1)) > 1};
  }

  BM_INLINE i64 operator()(i64 place) const {
    return static_cast<i64>(key_at(place) >> code_bits >> 1);
  }
};

template <class Exec, class KeyAt>
Entries mark_entries(Exec& exec, const RankRequest& request, const KeyAt& key_at) {
  const i64 size = request.items.size();
  const SortedKeys<KeyAt> keys{key_at, Coder(request.survey).bits()};
  Entries entries;
  entries.marks = exec.pack_marks(size, keys);
  entries.offsets = segment_offsets(exec, size, request.items.segments(), keys);
  return entries;
}

template <class Key, class Score, class Exec>
Array<Key> sort_column(Exec& exec, const Items& items, const Coder& coder, int key_bits) {
  return exec.template sort<Key>(
      items.size(), 0, key_bits,
      ColumnKey<Key, Score>{static_cast<const Score*>(items.scores.data), items.positive,
                            items.slice, coder, coder.bits()});
}

/// When nothing needs to know which row an entry was, the keys alone are sorted.
template <class Key, class Exec>
Array<Key> rank_keys(Exec& exec, int key_bits, Ranking& ranking) {
  const Items& items = ranking.request.items;
  const Coder coder(ranking.request.survey);
  const bool column = items.is_one_column();
  Array<Key> sorted;
  if (column && items.scores.type == DataType::Float32) {
    sorted = sort_column<Key, float>(exec, items, coder, key_bits);
  } else if (column && items.scores.type == DataType::Float64) {
    sorted = sort_column<Key, double>(exec, items, coder, key_bits);
  } else {
    sorted = exec.template sort<Key>(items.size(), 0, key_bits,
                                     ItemKey<Key>{items, coder, coder.bits()});
  }
  const Key* keys = sorted.data();
  ranking.sorted =
      mark_entries(exec, ranking.request, [=] BM_LAMBDA(i64 place) { return keys[place]; });
  return ranking.request.keep_scores ? std::move(sorted) : Array<Key>();
}

template <class T, class Exec>
Array<T> gather_rows(Exec& exec, Items items, const i64* order, const T* values) {
  if (values == nullptr) return {};
  return tabulate<T>(exec, items.size(),
                     [=] BM_LAMBDA(i64 place) { return values[items.row_of(order[place])]; });
}

template <class KeyOf>
struct DigitsOf {
  KeyOf key_of;

  BM_INLINE u64 operator()(i64 item, int skipped) const {
    return static_cast<u64>(key_of(item) >> skipped);
  }
};

template <class Exec>
Order sort_items(Exec& exec, const Items& items, const Coder& coder, int key_bits) {
  if (items.is_one_column() && items.scores.type == DataType::Float32 && key_bits <= 64) {
    const auto* scores = static_cast<const float*>(items.scores.data);
    return sort_indices(exec, items.size(), key_bits,
                        DigitsOf<ColumnKey<u64, float>>{
                            {scores, items.positive, items.slice, coder, coder.bits()}});
  }
  return sort_indices(exec, items.size(), key_bits,
                      DigitsOf<ItemKey<WideKey>>{{items, coder, coder.bits()}});
}

/// Sorts item numbers, then brings each row's key, count and weight into that order.
template <class Exec>
void rank_items(Exec& exec, int key_bits, Ranking& ranking) {
  const RankRequest& request = ranking.request;
  const Items items = request.items;
  const Coder coder(request.survey);
  const ItemKey<WideKey> key_of{items, coder, coder.bits()};
  Order order = sort_items(exec, items, coder, key_bits);

  const u64* words = order.words.data();
  const int index_bits = order.index_bits;
  Entries& entries = ranking.sorted;
  if (order.holds_whole_keys) {
    entries = mark_entries(exec, request,
                           [=] BM_LAMBDA(i64 place) { return words[place] >> index_bits; });
  } else {
    entries = mark_entries(exec, request, [=] BM_LAMBDA(i64 place) {
      return key_of(static_cast<i64>(words[place] & ((u64{1} << index_bits) - 1)));
    });
  }

  Array<i64> sorted = indices_of(exec, std::move(order));
  const i64* item = sorted.data();
  entries.size = gather_rows(exec, items, item, request.units.size);
  entries.weight = gather_rows(exec, items, item, request.units.weight);
  const bool keep = request.keep_scores || request.keep_items;
  if (request.keyed) {
    // Unless the item numbers are still needed, the keys take their place.
    entries.key = keep ? Array<i64>(exec.memory(), items.size()) : std::exchange(sorted, {});
    i64* target = entries.key.data();
    const Units units{.key = request.units.key, .before = request.units.before};
    exec.for_each(items.size(), [=] BM_LAMBDA(i64 place) {
      target[place] = static_cast<i64>(units.key_of(items.row_of(item[place]), units.origin(0)));
    });
  }
  if (keep) ranking.items = std::move(sorted);
}

template <class Exec>
Ranking rank(Exec& exec, const RankRequest& request) {
  Ranking ranking;
  ranking.request = request;
  const int key_bits = bits_for(request.items.segments() - 1) + Coder(request.survey).bits() + 1;
  const bool anonymous = !request.keyed && !request.keep_items && request.units.size == nullptr &&
                         request.units.weight == nullptr;
  if (anonymous && key_bits <= 32) {
    ranking.narrow_keys = rank_keys<u32>(exec, key_bits, ranking);
  } else if (anonymous && key_bits <= 64) {
    ranking.wide_keys = rank_keys<u64>(exec, key_bits, ranking);
  } else {
    rank_items(exec, key_bits, ranking);
  }
  if (request.collapse)
    ranking.collapsed = collapse(exec, ranking.sorted, request.starts_among_positives);
  return ranking;
}

}  // namespace bulkmetrics::kernels
