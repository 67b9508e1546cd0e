#include "kernels/cpu/sort.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "kernels/common/keys.hpp"
#include "kernels/cpu/host_memory.hpp"

namespace bulkmetrics::kernels {
namespace {

/// The low bits are not sorted by, so they show whether the sort is stable.
template <class Key, class Make>
void expect_stable_sort(i64 size, int low_bit, const Make& make) {
  std::mt19937_64 random(size);
  std::vector<Key> keys(size);
  for (Key& key : keys)
    key = static_cast<Key>(make(random) << low_bit | (random() & ((u64{1} << low_bit) - 1)));
  std::vector<Key> expected = keys;
  std::stable_sort(expected.begin(), expected.end(),
                   [&](Key a, Key b) { return a >> low_bit < b >> low_bit; });

  int high_bit = 0;
  for (Key rest = std::ranges::max(keys); rest != 0; rest >>= 1) ++high_bit;
  const Fill<Key> fill = [&](Range range, Key* out) {
    std::copy_n(keys.begin() + range.begin, range.size(), out);
  };
  for (const int threads : {1, 3}) {
    Workers workers(threads);
    HostMemory memory;
    std::vector<Key> sorted(size);
    sort_keys(workers, memory, size, low_bit, high_bit, fill, sorted.data());
    ASSERT_TRUE(sorted == expected) << size << " keys from bit " << low_bit;
  }
}

TEST(CpuSort, IsStableForKeysOf128Bits) {
  for (const i64 size : {21, 5000, 300000}) {
    expect_stable_sort<WideKey>(size, 40, [](std::mt19937_64& random) {
      return WideKey{random() % 5} << 64 | random() >> random() % 64;
    });
  }
}

TEST(CpuSort, IsStableForEveryShapeOfKeys) {
  using Random = std::mt19937_64;
  for (const i64 size : {1, 20, 21, 5000, 70000, 600000}) {
    for (const int low_bit : {0, 9}) {
      const auto for_both_widths = [&](const auto& make) {
        expect_stable_sort<u32>(size, low_bit, make);
        expect_stable_sort<u64>(size, low_bit, make);
      };
      for_both_widths([](Random& random) { return random(); });
      for_both_widths([](Random& random) { return random() % 3; });
      for_both_widths([](Random& random) { return random() >> random() % 64; });
      for_both_widths(
          [](Random& random) { return random() % 10 == 0 ? random() : 4096 + random() % 50; });
    }
  }
}

}  // namespace
}  // namespace bulkmetrics::kernels
