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

/// The same key for one dense column of scores, in a form that vectorises. A test for null slices
/// would compile to masked loads, which make an AVX-512 processor ten times slower.
template <class Key, class Reader, bool kHasSlices>
struct ColumnKey {
  Reader scores;
  const u8* positive;
  const i32* slice;
  Coder coder;
  int code_bits;

  BM_INLINE Key operator()(i64 row) const {
    return rank_key<Key>(kHasSlices ? slice[row] : 0, coder.encode(scores.ordinal(row)),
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
Entries mark_entries(Exec& exec, const RankRequest& request, i64 size, const Keys& key_at) {
  const SortedKeys<Keys> keys{key_at, Coder(request.stats).bits()};
  Entries entries;
  entries.marks = exec.pack_marks(size, keys);
  entries.offsets = segment_offsets(exec, size, request.items.segments(), keys);
  return entries;
}

template <class Key, class Reader, class Use>
auto with_column_keys(const Items& items, Reader scores, const Coder& coder, const Use& use) {
  return items.slice != nullptr ? use(ColumnKey<Key, Reader, true>{
                                      scores, items.positive, items.slice, coder, coder.bits()})
                                : use(ColumnKey<Key, Reader, false>{scores, items.positive, nullptr,
                                                                    coder, coder.bits()});
}

/// Calls `use` with the fastest way to get the items' keys.
template <class Key, class Use>
auto with_keys(const Items& items, const Coder& coder, const Use& use) {
  const void* scores = items.scores.data;
  if (items.is_one_column() && items.scores.type == DataType::Float32)
    return with_column_keys<Key>(items, DenseReader<float>{static_cast<const float*>(scores)},
                                 coder, use);
  if (items.is_one_column() && items.scores.type == DataType::Float64)
    return with_column_keys<Key>(items, DenseReader<double>{static_cast<const double*>(scores)},
                                 coder, use);
  return use(ItemKey<Key>{items, coder, coder.bits()});
}

template <class Key>
struct KeyAt {
  const Key* keys;
  int payload_bits = 0;

  BM_INLINE Key operator()(i64 place) const { return keys[place] >> payload_bits; }
};

/// When nothing needs to know which row an entry was, the keys alone are sorted.
template <class Key, class Exec>
Array<Key> rank_keys(Exec& exec, int key_bits, Ranking& ranking) {
  const RankRequest& request = ranking.request;
  Array<Key> sorted = with_keys<Key>(request.items, Coder(request.stats), [&](const auto& key_of) {
    return exec.template sort<Key>(request.items.size(), 0, key_bits, key_of);
  });
  ranking.sorted = mark_entries(exec, request, sorted.size(), KeyAt<Key>{sorted.data()});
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
    return mark_entries(exec, request, request.items.size(),
                        KeyAt<u32>{request.presorted->keys.data()});
  const TaggedKeys grouped =
      exec.group_by_tag(*request.presorted, bits_for(request.items.slices - 1));
  const u32* keys = grouped.keys.data();
  const u8* slices = grouped.tags.data();
  const int key_bits = Coder(request.stats).bits() + 1;
  return mark_entries(exec, request, request.items.size(), [=] BM_LAMBDA(i64 place) {
    return u64{slices[place]} << key_bits | keys[place];
  });
}

/// Keys of a few bits, such as those of float16 scores, are counted and need no sort.
template <class Exec>
Array<u32> count_keys(Exec& exec, int key_bits, Ranking& ranking) {
  const RankRequest& request = ranking.request;
  const Items& items = request.items;
  const Coder coder(request.stats);
  const auto count_with = [&](auto key_of) {
    return exec.count_runs(1, items.size(), i64{1} << key_bits, key_of);
  };
  const Array<i64> counts =
      items.is_one_column() && HalfReader::suits(items.scores)
          ? with_column_keys<u32>(items, HalfReader(items.scores), coder, count_with)
          : with_keys<u32>(items, coder, count_with);
  const i64* count = counts.data();
  const Array<i64> used =
      indices_where(exec, counts.size(), [=] BM_LAMBDA(i64 key) { return count[key] != 0; });
  const i64* key = used.data();
  Array<u32> keys = tabulate<u32>(
      exec, used.size(), [=] BM_LAMBDA(i64 entry) { return static_cast<u32>(key[entry]); });
  ranking.sorted = mark_entries(exec, request, keys.size(), KeyAt<u32>{keys.data()});
  ranking.sorted.size =
      tabulate<i64>(exec, keys.size(), [=] BM_LAMBDA(i64 entry) { return count[key[entry]]; });
  return keys;
}

/// What rides below an item's key through the sort: its number, its row's or its row's bucket.
struct Payload {
  int bits;
  i64 items_per_number;
  const u16* bucket;
};

template <class Word, class KeyOf, bool kByBucket>
struct WordOf {
  KeyOf key_of;
  Payload payload;

  BM_INLINE Word operator()(i64 item) const {
    // One column needs no division, which would keep the loop from vectorising.
    const i64 number =
        std::is_same_v<KeyOf, ItemKey<Word>> ? item / payload.items_per_number : item;
    return key_of(item) << payload.bits |
           (kByBucket ? payload.bucket[number] : static_cast<u64>(number));
  }
};

/// Marks the entries, and returns the sorted words. Their low bits are the payloads.
template <class Word, class Exec>
Array<u64> sort_items(Exec& exec, int key_bits, Payload payload, Ranking& ranking) {
  const RankRequest& request = ranking.request;
  const i64 size = request.items.size();
  Array<Word> words = with_keys<Word>(request.items, Coder(request.stats), [&](auto key_of) {
    const auto sort = [&](const auto& word_of) {
      return exec.template sort<Word>(size, payload.bits, payload.bits + key_bits, word_of);
    };
    return payload.bucket != nullptr ? sort(WordOf<Word, decltype(key_of), true>{key_of, payload})
                                     : sort(WordOf<Word, decltype(key_of), false>{key_of, payload});
  });
  ranking.sorted = mark_entries(exec, request, size, KeyAt<Word>{words.data(), payload.bits});
  if constexpr (std::is_same_v<Word, u64>) {
    return words;
  } else {
    return tabulate<u64>(exec, size, KeyAt<Word>{words.data()});
  }
}

template <class Exec>
Array<u16> buckets_of(Exec& exec, Units units, i64 size, Buckets buckets) {
  if (units.key != nullptr) {
    return tabulate<u16>(exec, size, [=] BM_LAMBDA(i64 row) {
      return static_cast<u16>(buckets.of(units.key_of(row, units.origin(0))));
    });
  }
  const i64 before = units.before;
  return tabulate_vectorised<u16>(
      exec, size, [=] BM_LAMBDA(i64 row) { return static_cast<u16>(buckets.of(row + before)); });
}

/// The row of each sorted word.
struct RowAt {
  i64 numbers_per_row;
  const u64* words;
  u64 mask;

  BM_INLINE i64 operator()(i64 place) const {
    const auto number = static_cast<i64>(words[place] & mask);
    return numbers_per_row == 1 ? number : number / numbers_per_row;
  }
};

struct alignas(16) WeightAndBucket {
  double weight;
  u64 bucket;
};

/// Fetching from a random place takes as long for one record as for one number.
template <class Exec>
void gather_together(Exec& exec, ScaledWeights weights, const u16* buckets, RowAt row_at, i64 size,
                     Entries& entries) {
  const Array<WeightAndBucket> of_row =
      tabulate<WeightAndBucket>(exec, weights.view.rows, [=] BM_LAMBDA(i64 row) {
        return WeightAndBucket{weights.scale * weights.view.number(row), buckets[row]};
      });
  const WeightAndBucket* records = of_row.data();
  entries.bucket = {exec.memory(), size};
  u16* bucket = entries.bucket.data();
  entries.weight = tabulate<double>(exec, size, [=] BM_LAMBDA(i64 place) {
    const WeightAndBucket record = records[row_at(place)];
    bucket[place] = static_cast<u16>(record.bucket);
    return record.weight;
  });
}

/// Sorts the items with a payload, then brings what each row has into that order.
template <class Exec>
void rank_items(Exec& exec, int key_bits, Ranking& ranking) {
  const RankRequest& request = ranking.request;
  const Items items = request.items;
  const bool keep = request.keep_scores || request.keep_items;
  const bool by_bucket = request.keyed && request.buckets.size > 0 && request.units.size == nullptr;
  const bool needs_rows = keep || !by_bucket || request.weights.is_given();
  const bool hashes_rows = needs_rows && request.units.key == nullptr;  // That spares a gather.
  Array<u16> hashed;
  if (by_bucket && request.units.bucket == nullptr && !hashes_rows)
    hashed = buckets_of(exec, request.units, items.scores.rows, request.buckets);
  const u16* bucket = request.units.bucket != nullptr ? request.units.bucket : hashed.data();
  // A row's number takes fewer bits than an item's, and its bucket fewer still.
  const i64 numbers_per_row = keep || request.weights.known != nullptr ? items.per_row() : 1;
  const i64 payloads = needs_rows ? items.scores.rows * numbers_per_row : request.buckets.size;
  const Payload payload{max(bits_for(payloads - 1), 1), items.per_row() / numbers_per_row,
                        needs_rows ? nullptr : bucket};
  Order order{key_bits + payload.bits <= 64 ? sort_items<u64>(exec, key_bits, payload, ranking)
                                            : sort_items<WideKey>(exec, key_bits, payload, ranking),
              payload.bits};
  const u64* words = order.words.data();
  const u64 mask = order.index_mask();
  const RowAt row_at{numbers_per_row, words, mask};
  Entries& entries = ranking.sorted;
  if (const i64* sizes = request.units.size) {
    entries.size = tabulate<i64>(exec, items.size(),
                                 [=] BM_LAMBDA(i64 place) { return sizes[row_at(place)]; });
  }
  const ScaledWeights weights = request.weights;
  if (by_bucket && bucket != nullptr && weights.view.data != nullptr && weights.known == nullptr) {
    gather_together(exec, weights, bucket, row_at, items.size(), entries);
  } else if (weights.is_given()) {
    entries.weight = tabulate<double>(exec, items.size(), [=] BM_LAMBDA(i64 place) {
      if (weights.known != nullptr && weights.known[words[place] & mask] == 0) return 0.0;
      return weights.view.data != nullptr ? weights.scale * weights.view.number(row_at(place))
                                          : 1.0;
    });
  }
  if (by_bucket && needs_rows) {
    const Buckets buckets = request.buckets;
    const i64 before = request.units.before;
    if (entries.bucket.data() == nullptr) {
      entries.bucket = tabulate<u16>(exec, items.size(), [=] BM_LAMBDA(i64 place) {
        return static_cast<u16>(bucket != nullptr ? bucket[row_at(place)]
                                                  : buckets.of(row_at(place) + before));
      });
    }
  } else if (by_bucket) {
    entries.bucket = tabulate_vectorised<u16>(exec, items.size(), [=] BM_LAMBDA(i64 place) {
      return static_cast<u16>(words[place] & mask);
    });
  } else if (request.keyed) {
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
  const int key_bits = request.key_bits();
  if (request.presorted != nullptr) {
    ranking.sorted = rank_presorted(exec, request);
  } else if (request.is_counted()) {
    ranking.narrow_keys = count_keys(exec, key_bits, ranking);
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
