#include "storage/spill_store.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <span>
#include <system_error>
#include <utility>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

std::string folder() {
  const char* set = std::getenv("TMPDIR");
  return set != nullptr && *set != 0 ? set : "/tmp";
}

/// The number of times that this process has forked since the first call.
i64 forks() {
  static std::atomic<i64> count = 0;
  [[maybe_unused]] static const int kRegistered = pthread_atfork([] { ++count; }, nullptr, nullptr);
  return count;
}

[[noreturn]] void fail(int code) {
  throw StorageError(cat("cannot keep rows in a temporary file in ", folder(), ": ",
                         std::generic_category().message(code),
                         "; set TMPDIR to a folder with room"));
}

}  // namespace

SpillFile::~SpillFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

i64 SpillFile::write(const Bytes& bytes) {
  if (descriptor_ < 0) {
    std::string path = folder() + "/bulkmetrics-XXXXXX";
    descriptor_ = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail(errno);
    unlink(path.c_str());
    owner_ = getpid();
  }
  if (owner_ != getpid())
    throw StorageError("a forked process cannot add to its parent's temporary file");
  for (i64 done = 0; done < bytes.size;) {
    const i64 written = pwrite(descriptor_, bytes.data() + done, bytes.size - done, end_ + done);
    if (const int code = errno; written < 0 && code != EINTR) {
      erase(end_, done);
      fail(code);
    }
    done += std::max<i64>(written, 0);
  }
  return std::exchange(end_, end_ + kernels::divide_up(bytes.size, 8) * 8);
}

Bytes SpillFile::read(i64 offset, i64 size) const {
  // Large entries are mapped, so that reading a few rows touches only their pages. Small entries
  // are copied, since a process may have only so many mappings.
  constexpr i64 kMinMapped = i64{1} << 20;
  if (size < kMinMapped) {
    Bytes bytes = Bytes::allocate(size);
    if (pread(descriptor_, bytes.writable(), size, offset) != size) fail(errno);
    return bytes;
  }
  const i64 lead = offset % sysconf(_SC_PAGESIZE);
  const i64 length = lead + size;
  void* pages = mmap(nullptr, length, PROT_READ, MAP_SHARED, descriptor_, offset - lead);
  if (pages == MAP_FAILED) fail(errno);  // NOLINT(performance-no-int-to-ptr)
  return {{static_cast<const std::byte*>(pages) + lead,
           [pages, length](const std::byte* /*data*/) { munmap(pages, length); }},
          size};
}

void SpillFile::erase(i64 offset, i64 size) const noexcept {
  // If the file system cannot punch holes, the space comes back when the file is closed.
  if (owner_ == getpid())
    fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
}

SpillStore::Entry::Entry(std::shared_ptr<SpillStore> spill_store, Bytes bytes)
    : spill_store_(std::move(spill_store)), size_(bytes.size) {
  if ((spill_store_->held_ += size_) <= spill_store_->memory_limit_ || size_ == 0) {
    held_ = std::move(bytes);
    return;
  }
  spill_store_->held_ -= size_;
  std::span<SpillFile> files = spill_store_->files_;
  while (files.size() > 1 && !files[0].writing.try_lock()) files = files.subspan(1);
  if (files.size() == 1) files[0].writing.lock();
  const std::lock_guard lock(files[0].writing, std::adopt_lock);
  offset_ = files[0].write(bytes);
  file_ = files.data();
  forks_before_ = forks();
}

SpillStore::Entry::~Entry() {
  if (file_ != nullptr) {
    // A child that was forked since may still read these bytes. They go when all close the file.
    if (forks() == forks_before_) file_->erase(offset_, size_);
  } else {
    spill_store_->held_ -= size_;
  }
}

Bytes SpillStore::Entry::read() const {
  return file_ != nullptr ? file_->read(offset_, size_) : held_;
}

}  // namespace bulkmetrics::host
