#pragma once

#include "kernels/cuda/context.hpp"

namespace bulkmetrics::kernels {

template <class Kernel, class... Arguments>
void launch(CudaContext& context, Kernel kernel, i64 blocks, int threads,
            const Arguments&... arguments) {
  if (blocks == 0) return;
  context.poll();
  kernel<<<static_cast<unsigned>(blocks), threads, 0, context.stream()>>>(arguments...);
  BM_CUDA(cudaGetLastError());
}

}  // namespace bulkmetrics::kernels
