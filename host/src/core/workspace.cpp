#include "core/workspace.hpp"

#include <cstdint>

namespace bulkmetrics::host {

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

}  // namespace bulkmetrics::host
