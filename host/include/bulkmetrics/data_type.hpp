#pragma once

#include <cstdint>

namespace bulkmetrics {

/// The element types that a column can hold.
enum class DataType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
};

/// Bytes in one element.
constexpr std::int64_t size_of(DataType type) {
  switch (type) {
    case DataType::Bool:
    case DataType::Int8:
    case DataType::UInt8:
      return 1;
    case DataType::Int16:
    case DataType::UInt16:
    case DataType::Float16:
    case DataType::BFloat16:
      return 2;
    case DataType::Int32:
    case DataType::UInt32:
    case DataType::Float32:
      return 4;
    case DataType::Int64:
    case DataType::UInt64:
    case DataType::Float64:
      break;
  }
  return 8;
}

constexpr bool is_floating(DataType type) { return type >= DataType::Float16; }

}  // namespace bulkmetrics
