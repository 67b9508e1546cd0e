#include "kernels/cpu/host_memory.hpp"

#include <sys/mman.h>

#include <cstring>

#include <new>

#include "kernels/cpu/control_groups.hpp"

namespace bulkmetrics::kernels {
namespace {

#ifdef BM_PLAIN_ALLOCATION  // For AddressSanitizer, which cannot see the ends of reused blocks.
constexpr i64 kLargeBlock = kNoLimit;
#else
constexpr i64 kLargeBlock = i64{1} << 18;
#endif
constexpr std::align_val_t kCacheLine{64};
constexpr i64 kSpareBytes = i64{16} << 20;

}  // namespace

i64 free_host_bytes() {
  constexpr i64 kKilobyte = 1024;
  const i64 available = number_in("/proc/meminfo", "MemAvailable:");
  return min(available < 0 ? kNoLimit : available * kKilobyte, ControlGroups().free_bytes());
}

template <class Predicate>
void HostMemory::unmap_if(const Predicate& predicate) noexcept {
  std::erase_if(blocks_, [&](const Block& block) {
    if (!block.idle || !predicate(block)) return false;
    munmap(block.data, block.bytes);
    return true;
  });
}

void* HostMemory::acquire(i64 bytes) {
  if (bytes < kLargeBlock) return ::operator new(bytes, kCacheLine);
  Block* best = nullptr;
  for (Block& block : blocks_) {
    const bool fits = block.idle && block.bytes >= bytes && block.bytes <= 2 * bytes;
    if (fits && (best == nullptr || block.bytes < best->bytes)) best = &block;
  }
  if (best != nullptr) {
    best->idle = best->stale = false;
    return best->data;
  }

  // Idle blocks may add only a little to the most that was ever in use.
  i64 total = bytes;
  i64 in_use = bytes;
  for (const Block& block : blocks_) {
    total += block.bytes;
    in_use += block.idle ? 0 : block.bytes;
  }
  most_in_use_ = max(most_in_use_, in_use);
  const i64 allowed = min(limit_, most_in_use_ + kSpareBytes);
  blocks_.reserve(blocks_.size() + 1);
  // Fresh pages are slow to touch. So if idle blocks must go, the closest is resized instead.
  Block closest{};
  for (const Block& block : blocks_) {
    if (block.idle && total > allowed &&
        std::abs(block.bytes - bytes) < std::abs(closest.bytes - bytes))
      closest = block;
  }
  std::erase_if(blocks_, [&](const Block& block) { return block.data == closest.data; });
  total -= closest.bytes;
  unmap_if([&](const Block& block) {
    if (!block.stale && total <= allowed) return false;
    total -= block.bytes;
    return true;
  });
  void* data = closest.data != nullptr ? mremap(closest.data, closest.bytes, bytes, MREMAP_MAYMOVE)
                                       : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    if (closest.data != nullptr) munmap(closest.data, closest.bytes);
    throw std::bad_alloc();
  }
#ifdef MADV_HUGEPAGE
  madvise(data, bytes, MADV_HUGEPAGE);  // Only advice: the sort's scatter misses the TLB less.
#endif
  blocks_.push_back({data, bytes, false, false});
  return data;
}

void HostMemory::release(void* block, i64 bytes) noexcept {
  if (bytes < kLargeBlock) return ::operator delete(block, kCacheLine);
  for (Block& kept : blocks_) {
    if (kept.data == block) kept.idle = true;
  }
}

void HostMemory::upload(void* target, const void* source, i64 bytes) {
  std::memcpy(target, source, bytes);
}

void HostMemory::download(void* target, const void* source, i64 bytes) {
  std::memcpy(target, source, bytes);
}

void HostMemory::keep_at_most(i64 bytes) noexcept {
  unmap_if([&](const Block& block) {
    if (block.bytes > bytes) return true;
    bytes -= block.bytes;
    return false;
  });
  for (Block& block : blocks_) block.stale = true;
  most_in_use_ = 0;
}

}  // namespace bulkmetrics::kernels
