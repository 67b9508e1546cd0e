// Keeping bytes in memory up to a share, and the rest in a temporary file.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "storage/bytes.hpp"

namespace bulkmetrics::host {

/// It is unlinked as soon as it is open, so no end of the process can leave it behind.
class SpillFile {
 public:
  ~SpillFile();

  /// Gives the offset. The caller holds `writing`.
  i64 write(const Bytes& bytes);
  Bytes read(i64 offset, i64 size) const;
  void erase(i64 offset, i64 size) const noexcept;

  std::mutex writing;

 private:
  int descriptor_ = -1;
  i64 end_ = 0;
  int owner_ = 0;  // The process that opened it.
};

/// Any number of threads may use a spool.
class SpillStore : public std::enable_shared_from_this<SpillStore> {
 public:
  /// Its memory or disk space is given back when it goes.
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
    const SpillFile* file_ = nullptr;  // If it is not held.
    i64 offset_ = 0;
  };

  explicit SpillStore(i64 memory_limit) : memory_limit_(memory_limit) {}

  /// Throws `StorageError` if the file cannot be written.
  std::shared_ptr<const Entry> put(Bytes bytes) {
    return std::make_shared<const Entry>(shared_from_this(), std::move(bytes));
  }

 private:
  i64 memory_limit_;
  std::atomic<i64> held_ = 0;
  std::array<SpillFile, 2> files_;  // The system lets one thread at a time write to a file.
};

}  // namespace bulkmetrics::host
