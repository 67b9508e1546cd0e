// The GPUs of this machine, and memory that other libraries hold on them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/common/view.hpp"

namespace bulkmetrics::kernels {

/// Versions are written as CUDA does: 12040 is 12.4, and architecture 900 is 9.0.
struct CudaBuild {
  int version = 0;
  std::vector<int> architectures;
};

struct Card {
  std::string name;
  int architecture = 0;
  int multiprocessors = 0;
  i64 bytes = 0;
};

/// Nothing in a build without CUDA.
std::optional<CudaBuild> cuda_build();

/// The newest CUDA version that the driver supports, or 0 without a driver.
int driver_version();

Card describe_card(int device);

/// The GPU whose memory `address` is in, if any.
std::optional<int> device_holding(const void* address);

// The rest work on the current GPU, which `Backend::enter` sets, and on its legacy default stream.

/// Waits for the work that is queued on a `cudaStream_t`.
void wait_for_stream(void* stream);

/// Unlike a back end's scratch memory, this outlives the evaluation.
std::shared_ptr<void> allocate_on_device(i64 bytes);

/// Writes NaN to the floating-point `target` wherever `valid`, of the same shape, is 0.
void write_nans(const View& valid, const View& target);

}  // namespace bulkmetrics::kernels
