#include "core/workspace.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/uploads.hpp"

namespace bulkmetrics::host {
namespace {

/// The columns as one view, if they are alike and evenly spaced.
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

}  // namespace

DataType narrowest_type(double low, double high) {
  if (low >= 0 && high <= UINT8_MAX) return DataType::UInt8;
  if (low >= INT8_MIN && high <= INT8_MAX) return DataType::Int8;
  if (low >= INT16_MIN && high <= INT16_MAX) return DataType::Int16;
  return low >= INT32_MIN && high <= INT32_MAX ? DataType::Int32 : DataType::Int64;
}

View Workspace::allocate(DataType type, i64 rows, i64 columns) {
  return dense(keep(Array<u8>(backend_.memory(), rows * columns * size_of(type))), type, rows,
               columns);
}

View Workspace::as_type(const View& view, DataType type) {
  if (view.type == type) return view;
  const View copy = allocate(type, view.rows, view.columns);
  backend_.copy(view, nullptr, copy);
  return copy;
}

View Workspace::stage(std::span<const Column> columns, bool narrow) {
  const Column& first = columns.front();
  if (const std::optional<View> matrix = as_matrix(columns)) {
    return first.device == device_ ? *matrix : upload(*this, *matrix, narrow);
  }
  const bool one_type = std::all_of(columns.begin(), columns.end(), [&](const Column& column) {
    return column.type == first.type;
  });
  const View matrix =
      allocate(one_type ? first.type : DataType::Float64, first.size, std::ssize(columns));
  for (i64 index = 0; index < matrix.columns; ++index) {
    Workspace temporary = fresh();
    backend_.copy(temporary.stage(columns.subspan(index, 1)), nullptr, column_of(matrix, index));
  }
  return matrix;
}

}  // namespace bulkmetrics::host
