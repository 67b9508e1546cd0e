#include "kernels/cpu/partition.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

namespace bulkmetrics::kernels {
namespace {

constexpr i64 kChunk = i64{1} << 18;

}  // namespace

Array<i64> indices_of_ones(Workers& workers, Memory& memory, const Array<u8>& flags) {
  const u8* flag = flags.data();
  std::vector<i64> starts(divide_up(flags.size(), kChunk) + 1);
  workers.run_ranges(flags.size(), kChunk, [&](Range range, int /*worker*/) {
    starts[range.begin / kChunk] = std::count(flag + range.begin, flag + range.end, 1);
  });
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), i64{0});

  Array<i64> indices(memory, starts.back());
  workers.run_ranges(flags.size(), kChunk, [&](Range range, int /*worker*/) {
    i64* next = indices.data() + starts[range.begin / kChunk];
    const i64* end = indices.data() + starts[range.begin / kChunk + 1];
    // Each index is written, and stays if its flag is set. That needs no branch on the flag.
    for (i64 index = range.begin; next != end; ++index) {
      *next = index;
      next += flag[index];
    }
  });
  return indices;
}

TaggedKeys partition_by_tag(Workers& workers, Memory& memory, const TaggedKeys& tagged) {
  const i64 size = tagged.keys.size();
  const u32* keys = tagged.keys.data();
  const u8* tags = tagged.tags.data();
  std::vector<std::array<i64, kByteValues>> places(divide_up(size, kChunk));
  workers.run_ranges(size, kChunk, [&](Range range, int /*worker*/) {
    auto& counts = places[range.begin / kChunk];
    for (i64 index = range.begin; index < range.end; ++index) ++counts[tags[index]];
  });
  for (i64 tag = 0, total = 0; tag < kByteValues; ++tag) {
    for (auto& chunk : places) total += std::exchange(chunk[tag], total);
  }

  TaggedKeys grouped{{memory, size}, {memory, size}};
  workers.run_ranges(size, kChunk, [&](Range range, int /*worker*/) {
    const auto& first = places[range.begin / kChunk];
    std::array<i64, kByteValues> next = first;
    u32* target = grouped.keys.data();
    for (i64 index = range.begin; index < range.end; ++index)
      target[next[tags[index]]++] = keys[index];
    for (i64 tag = 0; tag < kByteValues; ++tag)
      std::fill(grouped.tags.data() + first[tag], grouped.tags.data() + next[tag], tag);
  });
  return grouped;
}

}  // namespace bulkmetrics::kernels
