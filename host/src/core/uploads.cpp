#include "core/uploads.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>

namespace bulkmetrics::host {
namespace {

/// Uploads the values as the narrower type `To`. Returns nothing if it cannot hold them all.
template <class To, class From>
std::optional<View> upload_as(Workspace& workspace, const From* values, i64 rows) {
  if (sizeof(To) >= sizeof(From)) return std::nullopt;
  constexpr i64 kSize = sizeof(To);
  Array<To> copy(workspace.backend().memory(), rows);
  std::atomic<bool> all_fit = true;
  workspace.backend().memory().upload_filled(
      copy.data(), rows * kSize, [&](Range bytes, std::byte* staged) {
        const From* source = values + bytes.begin / kSize;
        To* target = reinterpret_cast<To*>(staged);
        From lost_bits = 0;
        for (i64 index = 0, size = bytes.size() / kSize; index < size; ++index) {
          const From value = source[index];
          target[index] = static_cast<To>(value);
          lost_bits |= value ^ static_cast<From>(static_cast<To>(value));
        }
        if (lost_bits != 0) all_fit = false;
      });
  if (!all_fit) return std::nullopt;
  return dense(workspace.keep(std::move(copy)), data_type_of<To>(), rows);
}

/// Uploads integers in a narrower type. The type is chosen from a sample, since reading the column
/// twice would take longer than uploading it at full width.
template <class From>
std::optional<View> upload_narrowed(Workspace& workspace, const View& host) {
  constexpr i64 kSample = 1024;
  const auto* values = static_cast<const From*>(host.data);
  From low = values[host.rows - 1];
  From high = low;
  for (i64 row = 0; row < host.rows; row += host.rows / kSample + 1) {
    low = std::min(low, values[row]);
    high = std::max(high, values[row]);
  }
  const DataType type = narrowest_type(static_cast<double>(low), static_cast<double>(high));
  if (type == DataType::UInt8) return upload_as<u8>(workspace, values, host.rows);
  if (type == DataType::Int8) return upload_as<std::int8_t>(workspace, values, host.rows);
  if (type == DataType::Int16) return upload_as<std::int16_t>(workspace, values, host.rows);
  if (type == DataType::Int32) return upload_as<i32>(workspace, values, host.rows);
  return std::nullopt;
}

/// Returns the columns as one view if they share a type, stride and device and are evenly spaced.
std::optional<View> as_matrix(std::span<const Column> columns) {
  const Column& first = columns.front();
  const auto offset = [&](const Column& column) {
    return reinterpret_cast<std::intptr_t>(column.data) -
           reinterpret_cast<std::intptr_t>(first.data);
  };
  const i64 step = columns.size() > 1 ? offset(columns[1]) : size_of(first.type);
  for (i64 index = 0; const Column& column : columns) {
    const bool alike =
        column.type == first.type && column.stride == first.stride && column.device == first.device;
    if (!alike || offset(column) != step * index++) return std::nullopt;
  }
  return View{first.data, first.type, first.size, std::ssize(columns), first.stride, step};
}

/// Copies a matrix from the host to the workspace's GPU.
View upload(Workspace& workspace, const View& host, bool narrow) {
  if (narrow && host.is_dense() && host.columns == 1) {
    std::optional<View> narrowed;
    if (host.type == DataType::Int64) narrowed = upload_narrowed<i64>(workspace, host);
    if (host.type == DataType::Int32) narrowed = upload_narrowed<i32>(workspace, host);
    if (narrowed) return *narrowed;
  }
  kernels::Memory& memory = workspace.backend().memory();
  const i64 element = size_of(host.type);
  const i64 bytes = host.size() * element;
  View target = workspace.allocate(host.type, host.rows, host.columns);
  void* block = const_cast<void*>(target.data);
  const bool column_major = host.row_stride == element && host.column_stride == host.rows * element;
  if (host.is_dense() || column_major) {
    memory.upload(block, host.data, bytes);
    target = host;
    target.data = block;
  } else {
    const Array<u8> packed(workspace.cpu().memory(), bytes);
    workspace.cpu().copy(host, nullptr, dense(packed.data(), host.type, host.rows, host.columns));
    memory.upload(block, packed.data(), bytes);
  }
  return target;
}

}  // namespace

View stage(Workspace& workspace, std::span<const Column> columns, bool narrow) {
  const Column& first = columns.front();
  if (const std::optional<View> matrix = as_matrix(columns)) {
    return first.device == workspace.device() ? *matrix : upload(workspace, *matrix, narrow);
  }
  const bool one_type = std::all_of(columns.begin(), columns.end(), [&](const Column& column) {
    return column.type == first.type;
  });
  const View matrix = workspace.allocate(one_type ? first.type : DataType::Float64, first.size,
                                         std::ssize(columns));
  for (i64 index = 0; index < matrix.columns; ++index) {
    Workspace temporary = workspace.fresh();
    workspace.backend().copy(stage(temporary, columns.subspan(index, 1)), nullptr,
                             column_of(matrix, index));
  }
  return matrix;
}

}  // namespace bulkmetrics::host
