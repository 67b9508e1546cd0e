// Host scratch memory. Large blocks are kept, because faulting fresh pages in costs as much as
// sorting them.
#pragma once

#include <vector>

#include "kernels/memory.hpp"

namespace bulkmetrics::kernels {

/// What the system, and the control group if there is one, can still give this process.
i64 free_host_bytes();

/// For one thread at a time.
class HostMemory final : public Memory {
 public:
  ~HostMemory() override { keep_at_most(0); }

  void* acquire(i64 bytes) override;
  void release(void* block, i64 bytes) noexcept override;
  void upload(void* target, const void* source, i64 bytes) override;
  void upload_filled(void* target, i64 bytes, const Filler& fill) override {
    fill({0, bytes}, static_cast<std::byte*>(target));
  }
  void download(void* target, const void* source, i64 bytes) override;

  /// Ends an evaluation: frees idle blocks down to `bytes`, and lets a later miss free the rest.
  void keep_at_most(i64 bytes) noexcept;

  /// Idle blocks are freed before the total would pass this.
  void limit(i64 bytes) noexcept { limit_ = bytes; }

 private:
  struct Block {
    void* data;
    i64 bytes;
    bool idle;
    bool stale;  // Not used in the current evaluation.
  };

  template <class Predicate>
  void unmap_if(const Predicate& predicate) noexcept;

  std::vector<Block> blocks_;
  i64 most_in_use_ = 0;
  i64 limit_ = kNoLimit;
};

}  // namespace bulkmetrics::kernels
