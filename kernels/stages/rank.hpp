// Ranking: one sort of all segments by (segment, falling score, positives first).
#pragma once

#include <type_traits>
#include <utility>

#include "kernels/requests.hpp"
#include "kernels/stages/collapse.hpp"
#include "kernels/stages/executor.hpp"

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
template <class Keys>
struct SortedKeys {
  Keys key_at;
  int code_bits;

  BM_INLINE Mark operator()(i64 place, bool is_last) const {
    const auto key = key_at(place);
    return {(key & 1) == 0, is_last || (key ^ key_at(place + 1)) > 1};
  }

  BM_INLINE i64 operator()(i64 place) const {
    return static_cast<i64>(key_at(place) >> code_bits >> 1);
  }
};

template <class Exec, class Keys>
Entries mark_entries(Exec& exec, const RankRequest& request, const Keys& key_at) {
  const i64 size = request.items.size();
  const SortedKeys<Keys> keys{key_at, Coder(request.stats).bits()};
  Entries entries;
  entries.marks = exec.pack_marks(size, keys);
  entries.offsets = segment_offsets(exec, size, request.items.segments(), keys);
  return entries;
}

/// Calls `use` with the fastest way to get the items' keys.
template <class Key, class Use>
auto with_keys(const Items& items, const Coder& coder, const Use& use) {
  const auto column_key = [&](const auto* scores) {
    using Score = std::remove_cvref_t<decltype(*scores)>;
    return ColumnKey<Key, Score>{scores, items.positive, items.slice, coder, coder.bits()};
  };
  if (items.is_one_column() && items.scores.type == DataType::Float32)
    return use(column_key(static_cast<const float*>(items.scores.data)));
  if (items.is_one_column() && items.scores.type == DataType::Float64)
    return use(column_key(static_cast<const double*>(items.scores.data)));
  return use(ItemKey<Key>{items, coder, coder.bits()});
}

template <class Key>
struct KeyAt {
  const Key* keys;

  BM_INLINE Key operator()(i64 place) const { return keys[place]; }
};

/// When nothing needs to know which row an entry was, the keys alone are sorted.
template <class Key, class Exec>
Array<Key> rank_keys(Exec& exec, int key_bits, Ranking& ranking) {
  const RankRequest& request = ranking.request;
  Array<Key> sorted = with_keys<Key>(request.items, Coder(request.stats), [&](const auto& key_of) {
    return exec.template sort<Key>(request.items.size(), 0, key_bits, key_of);
  });
  ranking.sorted = mark_entries(exec, request, KeyAt<Key>{sorted.data()});
  return request.keep_scores ? std::move(sorted) : Array<Key>();
}

template <class KeyOf>
struct KeyWithSlice {
  KeyOf key_of;
  const i32* slice;

  BM_INLINE TaggedKey operator()(i64 row) const {
    return {key_of(row), static_cast<u8>(slice[row])};
  }
};

/// One sort that serves both the whole data and the request's slices, of which there are at most
/// `kByteValues`. Each slice's ranking is then one stable pass away.
template <class Exec>
TaggedKeys sort_with_slices(Exec& exec, const RankRequest& request) {
  const Coder coder(request.stats);
  Items whole = request.items;
  whole.slice = nullptr;
  return with_keys<u32>(whole, coder, [&](auto key_of) {
    return exec.sort_tagged(whole.size(), coder.bits() + 1,
                            KeyWithSlice<decltype(key_of)>{key_of, request.items.slice});
  });
}

template <class Exec>
Entries rank_presorted(Exec& exec, const RankRequest& request) {
  if (request.items.slices == 1)
    return mark_entries(exec, request, KeyAt<u32>{request.presorted->keys.data()});
  const TaggedKeys grouped =
      exec.group_by_tag(*request.presorted, bits_for(request.items.slices - 1));
  const u32* keys = grouped.keys.data();
  const u8* slices = grouped.tags.data();
  const int key_bits = Coder(request.stats).bits() + 1;
  return mark_entries(exec, request, [=] BM_LAMBDA(i64 place) {
    return u64{slices[place]} << key_bits | keys[place];
  });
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

/// Sorts the items of several columns, and gives each the number of its row. That takes fewer bits
/// than its own number, and so often leaves room for the whole key.
template <class Exec>
Order sort_rows_of_items(Exec& exec, Items items, Coder coder, int key_bits, int row_bits) {
  const int code_bits = coder.bits();
  const auto word_of_item = [=] BM_LAMBDA(i64 index) {
    const Item item = items[index];
    const u64 key =
        rank_key<u64>(item.segment, coder.encode(item.ordinal), item.positive, code_bits);
    return key << row_bits | static_cast<u64>(item.row);
  };
  return {exec.template sort<u64>(items.size(), row_bits, row_bits + key_bits, word_of_item),
          row_bits, true};
}

/// The row of each place in an `Order`.
struct RowAt {
  i64 indices_per_row;
  const u64* words;
  u64 index_mask;

  BM_INLINE i64 operator()(i64 place) const {
    const auto index = static_cast<i64>(words[place] & index_mask);
    return indices_per_row == 1 ? index : index / indices_per_row;
  }
};

/// Sorts item numbers, then brings each row's key, count and weight into that order.
template <class Exec>
void rank_items(Exec& exec, int key_bits, Ranking& ranking) {
  const RankRequest& request = ranking.request;
  const Items items = request.items;
  const Coder coder(request.stats);
  const ItemKey<WideKey> key_of{items, coder, coder.bits()};
  const bool keep = request.keep_scores || request.keep_items;
  const int row_bits = max(bits_for(items.scores.rows - 1), 1);
  const bool by_row =
      !keep && request.weights.known == nullptr && items.per_row() > 1 && key_bits + row_bits <= 64;
  Order order = by_row ? sort_rows_of_items(exec, items, coder, key_bits, row_bits)
                       : sort_items(exec, items, coder, key_bits);

  const u64* words = order.words.data();
  const int index_bits = order.index_bits;
  const u64 mask = order.index_mask();
  Entries& entries = ranking.sorted;
  if (order.holds_whole_keys) {
    entries = mark_entries(exec, request,
                           [=] BM_LAMBDA(i64 place) { return words[place] >> index_bits; });
  } else {
    entries = mark_entries(exec, request, [=] BM_LAMBDA(i64 place) {
      return key_of(static_cast<i64>(words[place] & mask));
    });
  }

  const RowAt row_at{by_row ? 1 : items.per_row(), words, mask};
  if (const i64* sizes = request.units.size) {
    entries.size = tabulate<i64>(exec, items.size(),
                                 [=] BM_LAMBDA(i64 place) { return sizes[row_at(place)]; });
  }
  if (const ScaledWeights weights = request.weights; weights.is_given()) {
    entries.weight = tabulate<double>(exec, items.size(), [=] BM_LAMBDA(i64 place) {
      if (weights.known != nullptr && weights.known[words[place] & mask] == 0) return 0.0;
      return weights.view.data != nullptr ? weights.scale * weights.view.number(row_at(place))
                                          : 1.0;
    });
  }
  if (request.keyed) {
    // Unless the item numbers are still needed, the keys take their place.
    entries.key =
        keep ? Array<i64>(exec.memory(), items.size()) : std::move(order.words).template as<i64>();
    i64* target = entries.key.data();
    const Units units{.key = request.units.key, .before = request.units.before};
    exec.for_each(items.size(), [=] BM_LAMBDA(i64 place) {
      target[place] = static_cast<i64>(units.key_of(row_at(place), units.origin(0)));
    });
  }
  if (keep) ranking.items = indices_of(exec, std::move(order));
}

template <class Exec>
Ranking rank(Exec& exec, const RankRequest& request) {
  Ranking ranking;
  ranking.request = request;
  const int key_bits = bits_for(request.items.segments() - 1) + Coder(request.stats).bits() + 1;
  if (request.presorted != nullptr) {
    ranking.sorted = rank_presorted(exec, request);
  } else if (request.is_anonymous() && key_bits <= 32) {
    ranking.narrow_keys = rank_keys<u32>(exec, key_bits, ranking);
  } else if (request.is_anonymous() && key_bits <= 64) {
    ranking.wide_keys = rank_keys<u64>(exec, key_bits, ranking);
  } else {
    rank_items(exec, key_bits, ranking);
  }
  if (request.collapse)
    ranking.collapsed = collapse(exec, ranking.sorted, request.starts_among_positives);
  return ranking;
}

}  // namespace bulkmetrics::kernels
