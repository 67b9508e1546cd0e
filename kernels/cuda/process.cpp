// CUDA's state in a process that other libraries use too: looking at it, and leaving it alone.
#include <atomic>
#include <chrono>
#include <future>

#include "kernels/backend.hpp"
#include "kernels/cuda/driver.hpp"
#include "kernels/cuda/error.hpp"

namespace bulkmetrics::kernels {
namespace {

/// A bit for each of the first 64 devices that we have worked on.
std::atomic<u64> used_devices = 0;

u64 bit_of_device(int device) { return device < 64 ? u64{1} << device : 0; }

bool has_primary_context(int device) {
  const auto get_state = BM_DRIVER_FUNCTION(cuDevicePrimaryCtxGetState);
  unsigned flags = 0;
  int active = 0;
  return get_state != nullptr && get_state(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

/// Whether the thread has made a context of its own current, as PyCUDA does. Setting the device
/// would replace that by the primary one.
bool has_own_context(int device) {
  const auto get_current = BM_DRIVER_FUNCTION(cuCtxGetCurrent);
  CUcontext current = nullptr;
  if (get_current == nullptr || get_current(&current) != CUDA_SUCCESS || current == nullptr)
    return false;
  // Retaining a primary context that is not yet active would create it.
  CUcontext primary = nullptr;
  if (!has_primary_context(device) ||
      BM_DRIVER_FUNCTION(cuDevicePrimaryCtxRetain)(&primary, device) != CUDA_SUCCESS)
    return true;
  BM_DRIVER_FUNCTION(cuDevicePrimaryCtxRelease_v2)(device);
  return current != primary;
}

/// What the work's thread throws once the caller's thread has been told to stop.
struct Stopped {};

}  // namespace

CudaStatus cuda_status() {
  int devices = 0;
  // Without a driver this fails and leaves the count unwritten, so any error means no GPU.
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status == cudaSuccess && devices > 0) return {devices, {}};
  forgive(status);
  const bool absent = status == cudaSuccess || status == cudaErrorNoDevice;
  if (status == cudaErrorInsufficientDriver)
    return {0, "no CUDA driver, or one too old for this build"};
  return {0, absent ? "no GPU was found" : cudaGetErrorString(status)};
}

bool cuda_has_started(int device) {
  return (used_devices & bit_of_device(device)) != 0 || has_primary_context(device);
}

void on_gpu(int device, const Poll& poll, const std::function<void(const Poll&)>& work) {
  const auto work_here = [&](const Poll& own_poll) {
    BM_CUDA(cudaSetDevice(device));
    used_devices |= bit_of_device(device);
    work(own_poll);
  };
  // The current device, its context and the last error belong to a thread. Switching back to the
  // caller's device would create a context on it, and CUB would report the caller's error as its
  // own.
  int current = -1;
  if (cudaPeekAtLastError() == cudaSuccess) forgive(cudaGetDevice(&current));
  if (current == device && !has_own_context(device)) return work_here(poll);

  std::atomic<bool> stopping = false;
  std::future<void> done = std::async(std::launch::async, work_here, [&] {
    if (stopping) throw Stopped{};
  });
  try {
    while (done.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      if (poll) poll();
    }
  } catch (...) {
    stopping = true;
    done.wait();
    throw;
  }
  done.get();
}

}  // namespace bulkmetrics::kernels
