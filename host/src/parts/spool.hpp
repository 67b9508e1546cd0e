// Keeping bytes in memory up to a share, and the rest in a temporary file.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "parts/bytes.hpp"

namespace bulkmetrics::host {

/// The file is unlinked as soon as it is open, so no end of the process can leave it behind.
/// Any number of threads may use a spool.
class Spool : public std::enable_shared_from_this<Spool> {
 public:
  /// Its memory or disk space is given back when it goes.
  class Entry {
   public:
    Entry(std::shared_ptr<Spool> spool, Bytes bytes);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    Bytes read() const;
    i64 size() const { return size_; }

   private:
    std::shared_ptr<Spool> spool_;
    i64 size_;
    Bytes held_;
    i64 offset_ = -1;  // In the file.
  };

  explicit Spool(i64 most_held) : most_held_(most_held) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  /// Throws `StorageError` if the file cannot be written.
  std::shared_ptr<const Entry> put(Bytes bytes) {
    return std::make_shared<const Entry>(shared_from_this(), std::move(bytes));
  }

 private:
  i64 write(const Bytes& bytes);
  void erase(i64 offset, i64 size) const noexcept;

  i64 most_held_;
  std::atomic<i64> held_ = 0;
  std::mutex mutex_;  // For the three below.
  int file_ = -1;
  i64 end_ = 0;
  int owner_ = 0;  // The process that opened the file.
};

}  // namespace bulkmetrics::host
