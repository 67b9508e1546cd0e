// Watches and alters the library's calls to the CUDA runtime. The linker's --wrap routes them here.
#pragma once

#include <atomic>
#include <cstdint>

namespace bulkmetrics::test {

struct CudaSpy {
  /// A bit for each device that was made current, which creates a context on it.
  std::atomic<unsigned> devices_set = 0;
  std::atomic<std::int64_t> pinned_upload_bytes = 0;
  std::atomic<std::int64_t> pageable_upload_bytes = 0;
  std::atomic<int> pools_made = 0;
  std::atomic<bool> hides_pools = false;
  /// Unless it is 0, the most shared memory that a block may ask for.
  std::atomic<int> shared_bytes = 0;

  void reset() {
    devices_set = 0;
    pinned_upload_bytes = pageable_upload_bytes = 0;
    pools_made = shared_bytes = 0;
    hides_pools = false;
  }
};

inline CudaSpy cuda_spy;

/// Whether the driver seems to have a context on this thread that is not a primary one. Setting a
/// device replaces it.
inline thread_local bool has_own_context = false;

}  // namespace bulkmetrics::test
