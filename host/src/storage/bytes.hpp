#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "core/base.hpp"

namespace bulkmetrics::host {

/// Host memory, aligned to 8 bytes, and a share in whatever owns it.
struct Bytes {
  std::shared_ptr<const std::byte> start;
  i64 size = 0;

  /// Uninitialised, for its maker to fill through `writable`.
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

  /// Some of its elements of `width` bytes. Those of nothing are nothing.
  Bytes part(Range elements, i64 width = 1) const {
    if (size == 0) return {};
    return {{start, data() + elements.begin * width}, elements.size() * width};
  }
};

}  // namespace bulkmetrics::host
