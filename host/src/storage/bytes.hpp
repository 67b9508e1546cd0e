#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "core/base.hpp"

namespace bulkmetrics::host {

/// A range of host memory, aligned to 8 bytes, that keeps its owner alive.
struct Bytes {
  std::shared_ptr<const std::byte> start;
  i64 size = 0;

  /// The memory is uninitialised, and the caller fills it through `writable`.
  static Bytes allocate(i64 size) {
    return {{new std::byte[size], [](const std::byte* data) { delete[] data; }}, size};
  }

  static Bytes copy_of(std::string_view text) {
    Bytes bytes = allocate(std::ssize(text));
    text.copy(reinterpret_cast<char*>(bytes.writable()), text.size());
    return bytes;
  }

  template <class T>
  static Bytes download(kernels::Memory& memory, const T* source, i64 count) {
    if (source == nullptr || count == 0) return {};
    Bytes bytes = allocate(count * static_cast<i64>(sizeof(T)));
    memory.download(bytes.writable(), source, bytes.size);
    return bytes;
  }

  const std::byte* data() const { return start.get(); }
  std::string_view text() const { return {as<char>(), static_cast<std::size_t>(size)}; }
  std::byte* writable() const { return const_cast<std::byte*>(data()); }

  template <class T>
  const T* as() const {
    return reinterpret_cast<const T*>(data());
  }

  /// Returns a range of `width`-byte elements without copying. Any range of empty bytes is empty.
  Bytes part(Range elements, i64 width = 1) const {
    if (size == 0) return {};
    return {{start, data() + elements.begin * width}, elements.size() * width};
  }
};

}  // namespace bulkmetrics::host
