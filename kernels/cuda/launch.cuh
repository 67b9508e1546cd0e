#pragma once

#include "kernels/cuda/context.hpp"

namespace bulkmetrics::kernels {

/// A launch whose blocks each have this many bytes of dynamic shared memory.
template <class Kernel, class... Arguments>
void launch_with_shared(CudaContext& context, Kernel kernel, i64 blocks, int threads, i64 bytes,
                        const Arguments&... arguments) {
  constexpr i64 kWithoutAsking = i64{48} << 10;
  if (blocks == 0) return;
  context.poll();
  if (bytes > kWithoutAsking)
    BM_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 context.shared_bytes()));
  kernel<<<static_cast<unsigned>(blocks), threads, bytes, context.stream()>>>(arguments...);
  BM_CUDA(cudaGetLastError());
}

template <class Kernel, class... Arguments>
void launch(CudaContext& context, Kernel kernel, i64 blocks, int threads,
            const Arguments&... arguments) {
  launch_with_shared(context, kernel, blocks, threads, 0, arguments...);
}

}  // namespace bulkmetrics::kernels
