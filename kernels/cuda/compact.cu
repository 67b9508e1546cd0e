// Stream compaction, by Thrust. One width of index halves the kernels that it compiles.
#define THRUST_FORCE_64_BIT_OFFSET_TYPE

#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system_error.h>

#include "kernels/cuda/algorithms.cuh"

namespace bulkmetrics::kernels {
namespace {

/// Gives Thrust its scratch from our memory, in our stream's order.
struct ScratchAllocator {
  using value_type = char;
  Memory* memory;

  char* allocate(std::ptrdiff_t bytes) const {
    return static_cast<char*>(memory->acquire(max<i64>(bytes, 1)));
  }
  void deallocate(char* block, std::size_t bytes) const noexcept {
    memory->release(block, static_cast<i64>(bytes));
  }
};

/// Calls `algorithm(policy)`, and reports its CUDA errors as all others are.
template <class Algorithm>
auto with_thrust(CudaContext& context, const Algorithm& algorithm) {
  ScratchAllocator allocator{&context};
  try {
    return algorithm(thrust::cuda::par_nosync(allocator).on(context.stream()));
  } catch (const thrust::system_error& error) {
    throw DeviceError(std::string("CUDA error: ") + error.what());
  }
}

struct IsSet {
  __device__ bool operator()(u8 flag) const { return flag != 0; }
};

}  // namespace

Array<i64> indices_of_ones(CudaContext& context, const Array<u8>& flags) {
  const u8* flag = flags.data();
  const thrust::counting_iterator<i64> first(0);
  return with_thrust(context, [&](const auto& policy) {
    Array<i64> indices(context, thrust::count_if(policy, flag, flag + flags.size(), IsSet{}));
    thrust::copy_if(policy, first, first + flags.size(), flag, indices.data(), IsSet{});
    return indices;
  });
}

}  // namespace bulkmetrics::kernels
