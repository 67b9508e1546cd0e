#pragma once

#include <cuda_runtime.h>

#include <string>

#include "bulkmetrics/errors.hpp"

/// Throws `DeviceError` if a CUDA call fails.
#define BM_CUDA(call) ::bulkmetrics::kernels::check_cuda((call), #call)

namespace bulkmetrics::kernels {

inline void check_cuda(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it where CUDA allows, so that the next evaluation starts clean.
  throw DeviceError(std::string("CUDA error: ") + cudaGetErrorString(status) + " in " + call);
}

/// For clean-up, which cannot throw. A lasting fault surfaces in the next checked call.
inline void forgive(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
}

}  // namespace bulkmetrics::kernels
