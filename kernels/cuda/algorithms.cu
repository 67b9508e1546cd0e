#include "kernels/cuda/algorithms.cuh"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <utility>

#include "kernels/cuda/error.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {
namespace {

/// Calls a CUB algorithm twice: to learn its scratch size, and to run it.
template <class Algorithm>
void with_scratch(CudaContext& context, const Algorithm& algorithm) {
  std::size_t bytes = 0;
  BM_CUDA(algorithm(nullptr, bytes));
  const Array<std::byte> scratch(context, static_cast<i64>(bytes));
  BM_CUDA(algorithm(scratch.data(), bytes));
}

}  // namespace

template <class Key>
Array<Key> radix_sort(CudaContext& context, Array<Key> keys, int low_bit, int high_bit) {
  if (high_bit <= low_bit) return keys;
  Array<Key> spare(context, keys.size());
  cub::DoubleBuffer<Key> buffers(keys.data(), spare.data());
  with_scratch(context, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, buffers, keys.size(), low_bit, high_bit,
                                          context.stream());
  });
  return buffers.Current() == keys.data() ? std::move(keys) : std::move(spare);
}

TaggedKeys sort_by_key(CudaContext& context, TaggedKeys tagged, int bits) {
  const i64 size = tagged.keys.size();
  TaggedKeys spare{{context, size}, {context, size}};
  cub::DoubleBuffer<u32> keys(tagged.keys.data(), spare.keys.data());
  cub::DoubleBuffer<u8> tags(tagged.tags.data(), spare.tags.data());
  with_scratch(context, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, tags, size, 0, bits,
                                           context.stream());
  });
  return keys.Current() == tagged.keys.data() ? std::move(tagged) : std::move(spare);
}

TaggedKeys sort_by_tag(CudaContext& context, const TaggedKeys& tagged, int bits) {
  const i64 size = tagged.keys.size();
  TaggedKeys sorted{{context, size}, {context, size}};
  with_scratch(context, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, tagged.tags.data(), sorted.tags.data(),
                                           tagged.keys.data(), sorted.keys.data(), size, 0, bits,
                                           context.stream());
  });
  return sorted;
}

template <class Op>
void exclusive_scan(CudaContext& context, const Array<i64>& values, Op op) {
  with_scratch(context, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveScan(scratch, bytes, values.data(), op, i64{0}, values.size(),
                                          context.stream());
  });
}

template Array<u32> radix_sort(CudaContext&, Array<u32>, int, int);
template Array<u64> radix_sort(CudaContext&, Array<u64>, int, int);
template Array<WideKey> radix_sort(CudaContext&, Array<WideKey>, int, int);
template void exclusive_scan(CudaContext&, const Array<i64>&, WrappingPlus);
template void exclusive_scan(CudaContext&, const Array<i64>&, Maximum);

}  // namespace bulkmetrics::kernels
