// One pass over memory deals the keys into buckets that fit in a core's cache; each bucket is then
// sorted there.
#include "kernels/cpu/sort.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>
#include "kernels/common/keys.hpp"
#include "kernels/cpu/host_memory.hpp"

namespace bulkmetrics::kernels {
namespace {

constexpr i64 kInsertionSize = 20;
constexpr int kDigitBits = 11;
constexpr int kBinBits = 14;
constexpr i64 kMaxBuckets = 1024;
constexpr i64 kBucketBytes = i64{64} << 10;  // Aimed for, unless that makes too many.
constexpr i64 kLargestRound = i64{1} << 24;  // Keys dealt between two chances to cancel.
constexpr i64 kCountsPerTask = 1 << 15;
constexpr i64 kCacheSize = i64{1} << 18;  // Keys that are sorted without dealing them.

template <class Key>
void insertion_sort(Key* keys, i64 size, int low_bit) {
  for (i64 next = 1; next < size; ++next) {
    const Key key = keys[next];
    i64 place = next;
    for (; place > 0 && keys[place - 1] >> low_bit > key >> low_bit; --place) {
      keys[place] = keys[place - 1];
    }
    keys[place] = key;
  }
}

/// Keys that lie in base + [0, 2^high_bit).
template <class Key>
struct Span {
  Key base;
  int high_bit;
};

template <class Key>
Span<Key> span_of(const Key* keys, i64 size, int low_bit) {
  Key low = keys[0];
  Key high = keys[0];
  for (i64 index = 1; index < size; ++index) {
    low = min(low, keys[index]);
    high = max(high, keys[index]);
  }
  const Key base = low >> low_bit << low_bit;
  const WideKey range = high - base;
  const auto upper = static_cast<u64>(range >> 64);
  return {base, upper != 0 ? 64 + bits_for(upper) : bits_for(static_cast<u64>(range))};
}

/// Sorts by two digits from the top, which leaves few keys tied, then sorts those that are.
template <class Key>
void sort_in_cache(Key* keys, Key* spare, i64 size, int low_bit, Span<Key> span) {
  if (size <= kInsertionSize) return insertion_sort(keys, size, low_bit);
  const int width = span.high_bit - low_bit;
  if (width <= 0) return;
  const int log_size = bits_for(size);
  // Wider digits than separating the keys takes are worth it only if they finish the job.
  const int digit_bits =
      width <= 2 * min(log_size, kDigitBits) ? (width + 1) / 2 : min(log_size / 2 + 3, kDigitBits);
  const int shift = max(span.high_bit - 2 * digit_bits, low_bit);
  const u32 mask = (u32{1} << digit_bits) - 1;
  const auto digits = [&](Key key) {
    return static_cast<u32>(static_cast<Key>(key - span.base) >> shift);
  };
  {
    std::array<u32, 1 << kDigitBits> lower;
    std::array<u32, 1 << kDigitBits> upper;
    std::fill_n(lower.begin(), mask + 1, 0);
    std::fill_n(upper.begin(), mask + 1, 0);
    for (i64 index = 0; index < size; ++index) {
      const u32 both = digits(keys[index]);
      ++lower[both & mask];
      ++upper[both >> digit_bits];
    }
    std::exclusive_scan(lower.begin(), lower.begin() + mask + 1, lower.begin(), u32{0});
    std::exclusive_scan(upper.begin(), upper.begin() + mask + 1, upper.begin(), u32{0});
    for (i64 index = 0; index < size; ++index) {
      const Key key = keys[index];
      spare[lower[digits(key) & mask]++] = key;
    }
    for (i64 index = 0; index < size; ++index) {
      const Key key = spare[index];
      keys[upper[digits(key) >> digit_bits]++] = key;
    }
  }
  if (shift == low_bit) return;

  for (i64 next = 1; next < size; ++next) {
    if (digits(keys[next]) != digits(keys[next - 1])) continue;
    Key* tied = keys + next - 1;
    while (next < size && digits(keys[next]) == digits(*tied)) ++next;
    const i64 count = keys + next - tied;
    if (count <= kInsertionSize) {
      insertion_sort(tied, count, low_bit);
    } else {
      sort_in_cache(tied, spare, count, low_bit, span_of(tied, count, low_bit));
    }
  }
}

template <class Key>
class Sorter {
 public:
  Sorter(Workers& workers, Memory& memory, int low_bit)
      : workers_(workers), memory_(memory), low_bit_(low_bit) {}

  void sort(i64 size, Span<Key> span, const Fill<Key>& fill, Key* sorted) {
    if (size <= 4 * kBucketBytes / static_cast<i64>(sizeof(Key))) {
      for (i64 begin = 0; begin < size; begin += kFillSize) {
        fill({begin, min(begin + kFillSize, size)}, sorted + begin);
      }
      return sort_in_cache(sorted, Array<Key>(memory_, size).data(), size, low_bit_, span);
    }
    const std::vector<Bucket> buckets = deal(size, span, fill, sorted);

    i64 largest = 0;
    for (const Bucket& bucket : buckets) {
      if (bucket.keys.size() <= kCacheSize) largest = max(largest, bucket.keys.size());
    }
    const Array<Key> spares(memory_, largest * workers_.size());
    // A thread deals a bucket again by itself, unless the others would then wait for it.
    const i64 alone = clamped<i64>(size / 4 / workers_.size(), kCacheSize, kLargestRound);
    std::vector<HostMemory> memories(workers_.size());
    workers_.run(std::ssize(buckets), [&](i64 task, int worker) {
      const auto [keys, own] = buckets[task];
      if (keys.size() <= kCacheSize) {
        sort_in_cache(sorted + keys.begin, spares.data() + worker * largest, keys.size(), low_bit_,
                      own);
      } else if (keys.size() <= alone && own.high_bit > low_bit_) {
        Workers one(1);
        Sorter(one, memories[worker], low_bit_).sort_again(sorted + keys.begin, keys.size());
      }
    });
    for (const auto& [keys, own] : buckets) {
      if (keys.size() > alone && own.high_bit > low_bit_)
        sort_again(sorted + keys.begin, keys.size());
    }
  }

 private:
  struct Bucket {
    Range keys;
    Span<Key> span;
  };

  /// For a bucket that is still too large for the cache.
  void sort_again(Key* keys, i64 size) {
    const Span<Key> span = span_of(keys, size, low_bit_);
    if (span.high_bit <= low_bit_) return;
    const Array<Key> copy(memory_, size);
    workers_.run_ranges(size, kCacheSize, [&](Range range, int /*worker*/) {
      std::copy_n(keys + range.begin, range.size(), copy.data() + range.begin);
    });
    sort(
        size, span,
        [&](Range range, Key* target) {
          std::copy_n(copy.data() + range.begin, range.size(), target);
        },
        keys);
  }

  /// Runs `use(part, keys, count)` over the keys. Each part is one thread's, and parts are in
  /// order.
  template <class Use>
  void for_each_part(i64 size, i64 parts, const Fill<Key>& fill, const Use& use) {
    workers_.run(parts, [&](i64 part, int /*worker*/) {
      std::array<Key, kFillSize> keys;
      const i64 end = size * (part + 1) / parts;
      for (i64 begin = size * part / parts; begin < end; begin += kFillSize) {
        const Range range{begin, min(begin + kFillSize, end)};
        fill(range, keys.data());
        use(part, keys.data(), range.size());
      }
    });
  }

  /// Counts the keys in fine bins and joins neighbouring bins into buckets of about equal size,
  /// since scores crowd into a few exponents.
  std::vector<Bucket> deal(i64 size, Span<Key> span, const Fill<Key>& fill, Key* sorted) {
    const int shift = max(span.high_bit - kBinBits, low_bit_);
    const i64 bins = i64{1} << max(span.high_bit - shift, 0);
    const i64 parts = clamped<i64>(size / (2 * bins + kFillSize), 1,
                                   workers_.size() * divide_up(size, kLargestRound));
    const auto bin_of = [base = span.base, shift](Key key) {
      return static_cast<u32>(static_cast<Key>(key - base) >> shift);
    };
    const Array<i64> of_parts(memory_, (parts + 1) * bins);
    i64* counts = of_parts.data();
    i64* totals = counts + parts * bins;
    workers_.run(parts,
                 [&](i64 part, int /*worker*/) { std::fill_n(counts + part * bins, bins, 0); });
    for_each_part(size, parts, fill, [&](i64 part, const Key* keys, i64 count) {
      i64* own = counts + part * bins;
      const auto bin = bin_of;
      for (i64 index = 0; index < count; ++index) ++own[bin(keys[index])];
    });
    workers_.run_ranges(bins, divide_up(kCountsPerTask, parts), [&](Range range, int /*worker*/) {
      std::fill(totals + range.begin, totals + range.end, 0);
      for (i64 part = 0; part < parts; ++part) {
        for (i64 bin = range.begin; bin < range.end; ++bin)
          totals[bin] += counts[part * bins + bin];
      }
    });

    const i64 aim = max(kBucketBytes / static_cast<i64>(sizeof(Key)), size / kMaxBuckets);
    std::vector<Bucket> buckets;
    std::vector<u16> bucket_of(bins);
    for (i64 bin = 0, first_bin = 0, placed = 0; bin < bins; ++bin) {
      const i64 count = totals[bin];
      if (count == 0) continue;
      if (buckets.empty() || buckets.back().keys.size() + count > aim) {
        first_bin = bin;
        buckets.push_back({{placed, placed}, {span.base + (static_cast<Key>(bin) << shift), 0}});
      }
      placed += count;
      buckets.back().keys.end = placed;
      buckets.back().span.high_bit = shift + bits_for(bin - first_bin);
      bucket_of[bin] = static_cast<u16>(buckets.size() - 1);
    }

    // A part's share of a bucket follows the earlier parts' shares, which keeps the sort stable.
    const auto width = std::ssize(buckets);
    std::vector<i64> places(parts * width);
    workers_.run(parts, [&](i64 part, int /*worker*/) {
      for (i64 bin = 0; bin < bins; ++bin)
        places[part * width + bucket_of[bin]] += counts[part * bins + bin];
    });
    workers_.run_ranges(width, divide_up(kCountsPerTask, parts), [&](Range range, int /*worker*/) {
      for (i64 bucket = range.begin; bucket < range.end; ++bucket) {
        for (i64 part = 0, next = buckets[bucket].keys.begin; part < parts; ++part)
          next += std::exchange(places[part * width + bucket], next);
      }
    });
    for_each_part(size, parts, fill, [&](i64 part, const Key* keys, i64 count) {
      i64* cursor = places.data() + part * width;
      Key* first = sorted;
      const u16* bucket = bucket_of.data();
      const auto bin = bin_of;
      for (i64 index = 0; index < count; ++index) {
        const Key key = keys[index];
        Key* target = first + cursor[bucket[bin(key)]]++;
        *target = key;
        __builtin_prefetch(target + 64 / sizeof(Key), 1);
      }
    });
    return buckets;
  }

  Workers& workers_;
  Memory& memory_;
  int low_bit_;
};

}  // namespace

template <class Key>
void sort_keys(Workers& workers, Memory& memory, i64 size, int low_bit, int high_bit,
               const Fill<Key>& fill, Key* sorted) {
  Sorter<Key>(workers, memory, low_bit).sort(size, {0, high_bit}, fill, sorted);
}

template void sort_keys(Workers&, Memory&, i64, int, int, const Fill<u32>&, u32*);
template void sort_keys(Workers&, Memory&, i64, int, int, const Fill<u64>&, u64*);
template void sort_keys(Workers&, Memory&, i64, int, int, const Fill<WideKey>&, WideKey*);

}  // namespace bulkmetrics::kernels
