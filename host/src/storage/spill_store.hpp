// Keeps bytes in memory up to a limit, and spills the rest to temporary files.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "storage/bytes.hpp"

namespace bulkmetrics::host {

/// A temporary file that is unlinked as soon as it is open, so that a crash cannot leave it behind.
class SpillFile {
 public:
  ~SpillFile();

  /// Appends the bytes and returns their offset. The caller must hold the mutex `writing`.
  i64 write(const Bytes& bytes);
  Bytes read(i64 offset, i64 size) const;
  void erase(i64 offset, i64 size) const noexcept;

  std::mutex writing;

 private:
  int descriptor_ = -1;
  i64 end_ = 0;
  int owner_ = 0;  // Only the process with this id may write or erase, not a forked child.
};

/// Any number of threads may use a spill store at once.
class SpillStore : public std::enable_shared_from_this<SpillStore> {
 public:
  /// Stored bytes, whose memory or disk space is freed when the entry is destroyed.
  class Entry {
   public:
    Entry(std::shared_ptr<SpillStore> spill_store, Bytes bytes);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    Bytes read() const;
    i64 size() const { return size_; }

   private:
    std::shared_ptr<SpillStore> spill_store_;
    i64 size_;
    Bytes held_;
    const SpillFile* file_ = nullptr;  // This is null if the bytes are in `held_`.
    i64 offset_ = 0;
    i64 forks_before_ = 0;
  };

  explicit SpillStore(i64 memory_limit) : memory_limit_(memory_limit) {}

  /// Throws `StorageError` if the file cannot be written.
  std::shared_ptr<const Entry> put(Bytes bytes) {
    return std::make_shared<const Entry>(shared_from_this(), std::move(bytes));
  }

 private:
  i64 memory_limit_;
  std::atomic<i64> held_ = 0;
  std::array<SpillFile, 16> files_;  // The system lets only one thread at a time write to each.
};

}  // namespace bulkmetrics::host
