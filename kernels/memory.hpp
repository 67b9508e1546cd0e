// A back end's memory, and owning arrays in it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

constexpr i64 kNoLimit = std::numeric_limits<i64>::max();

class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  /// Uninitialised scratch memory. Released blocks are kept for later calls.
  virtual void* acquire(i64 bytes) = 0;
  virtual void release(void* block, i64 bytes) noexcept = 0;
  /// The source may change as soon as this returns.
  virtual void upload(void* target, const void* source, i64 bytes) = 0;
  /// Uploads bytes that are made on the way. `fill(range, bytes)` writes a range of them, and may
  /// run on several threads at once. Each range starts at a multiple of 64.
  using Filler = std::function<void(Range, std::byte*)>;
  virtual void upload_filled(void* target, i64 bytes, const Filler& fill) = 0;
  /// Waits for all earlier work.
  virtual void download(void* target, const void* source, i64 bytes) = 0;
};

/// An array in a back end's memory. Host code passes its address on and never reads through it.
template <class T>
class Array {
 public:
  Array() = default;

  Array(Memory& memory, i64 size)
      : data_(static_cast<T*>(memory.acquire(bytes_for(size))), Release{&memory, size}) {}

  Array(Memory& memory, const std::vector<T>& values)
      : Array(memory, static_cast<i64>(values.size())) {
    if (!values.empty()) memory.upload(data(), values.data(), bytes_for(size()));
  }

  /// Null for a default-constructed array.
  T* data() const { return data_.get(); }
  i64 size() const { return data_ ? data_.get_deleter().size : 0; }

  std::vector<T> to_host() const {
    std::vector<T> values(size());
    if (!values.empty())
      data_.get_deleter().memory->download(values.data(), data(), bytes_for(size()));
    return values;
  }

  T fetch(i64 index) const {
    T value;
    data_.get_deleter().memory->download(&value, data() + index, sizeof(T));
    return value;
  }

  /// The same memory as another type of the same size.
  template <class U>
  Array<U> as() && {
    static_assert(sizeof(U) == sizeof(T));
    const Release release = data_.get_deleter();
    Array<U> other;
    other.data_ = {reinterpret_cast<U*>(data_.release()), {release.memory, release.size}};
    return other;
  }

 private:
  template <class U>
  friend class Array;

  static i64 bytes_for(i64 size) { return max<i64>(size, 1) * static_cast<i64>(sizeof(T)); }

  struct Release {
    Memory* memory;
    i64 size;

    void operator()(T* block) const noexcept { memory->release(block, bytes_for(size)); }
  };

  std::unique_ptr<T, Release> data_{nullptr, Release{nullptr, 0}};
};

}  // namespace bulkmetrics::kernels
