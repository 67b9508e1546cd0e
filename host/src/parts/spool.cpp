#include "parts/spool.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "bulkmetrics/errors.hpp"
#include "text.hpp"

namespace bulkmetrics::host {
namespace {

std::string folder() {
  const char* set = std::getenv("TMPDIR");
  return set != nullptr && *set != 0 ? set : "/tmp";
}

[[noreturn]] void fail(int code) {
  throw StorageError(cat("cannot keep rows in a temporary file in ", folder(), ": ",
                         std::generic_category().message(code),
                         "; set TMPDIR to a folder with room"));
}

}  // namespace

Spool::~Spool() {
  if (file_ >= 0) close(file_);
}

i64 Spool::write(const Bytes& bytes) {
  std::unique_lock lock(mutex_);
  if (file_ < 0) {
    std::string path = folder() + "/bulkmetrics-XXXXXX";
    file_ = mkostemp(path.data(), O_CLOEXEC);
    if (file_ < 0) fail(errno);
    unlink(path.c_str());
    owner_ = getpid();
  }
  if (owner_ != getpid())
    throw StorageError("a forked process cannot add to its parent's temporary file");
  const i64 offset = end_;
  end_ += kernels::divide_up(bytes.size, 8) * 8;
  lock.unlock();

  for (i64 done = 0; done < bytes.size;) {
    const i64 written = pwrite(file_, bytes.data() + done, bytes.size - done, offset + done);
    if (const int code = errno; written < 0 && code != EINTR) {
      erase(offset, done);
      fail(code);
    }
    done += std::max<i64>(written, 0);
  }
  return offset;
}

void Spool::erase(i64 offset, i64 size) const noexcept {
  // Where a file system has no holes, the space comes back when the file is closed.
  if (owner_ == getpid())
    fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
}

Spool::Entry::Entry(std::shared_ptr<Spool> spool, Bytes bytes)
    : spool_(std::move(spool)), size_(bytes.size) {
  if ((spool_->held_ += size_) <= spool_->most_held_ || size_ == 0) {
    held_ = std::move(bytes);
    return;
  }
  spool_->held_ -= size_;
  offset_ = spool_->write(bytes);
}

Spool::Entry::~Entry() {
  if (offset_ >= 0) {
    spool_->erase(offset_, size_);
  } else {
    spool_->held_ -= size_;
  }
}

Bytes Spool::Entry::read() const {
  if (offset_ < 0) return held_;
  // A reader of a few rows touches only their pages. Small entries are copied, since a process may
  // have only so many mappings.
  constexpr i64 kLeastMapped = i64{1} << 20;
  if (size_ < kLeastMapped) {
    Bytes bytes = Bytes::allocate(size_);
    if (pread(spool_->file_, bytes.writable(), size_, offset_) != size_) fail(errno);
    return bytes;
  }
  const i64 lead = offset_ % sysconf(_SC_PAGESIZE);
  const i64 length = lead + size_;
  void* pages = mmap(nullptr, length, PROT_READ, MAP_SHARED, spool_->file_, offset_ - lead);
  if (pages == MAP_FAILED) fail(errno);  // NOLINT(performance-no-int-to-ptr)
  return {{static_cast<const std::byte*>(pages) + lead,
           [pages, length](const std::byte* /*data*/) { munmap(pages, length); }},
          size_};
}

}  // namespace bulkmetrics::host
