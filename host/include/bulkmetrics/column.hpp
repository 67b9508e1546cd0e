// Views of the caller's arrays. They own no data, and the library never writes through them.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "bulkmetrics/data_type.hpp"

namespace bulkmetrics {

/// The `device` of a column in host memory.
constexpr int kHost = -1;

template <class T>
concept Element = std::is_arithmetic_v<T> && sizeof(T) <= 8 && !std::is_same_v<T, char>;

/// A vector, span or array of numbers.
template <class Range>
concept Elements = Element<std::remove_cvref_t<decltype(*std::data(std::declval<const Range&>()))>>;

template <Element T>
constexpr DataType data_type_of() {
  if (std::is_same_v<T, bool>) return DataType::Bool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DataType::Float32 : DataType::Float64;
  const DataType narrowest = std::is_signed_v<T> ? DataType::Int8 : DataType::UInt8;
  return static_cast<DataType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
}

/// One value for each row. NaN is a missing value.
struct Column {
  const void* data = nullptr;
  std::int64_t size = 0;
  DataType type = DataType::Float64;
  std::int64_t stride = 0;  ///< Bytes from one row to the next.
  int device = kHost;       ///< This is `kHost` or the number of the GPU that holds `data`.
  std::string name;         ///< The name appears in reports and error messages.
  /// If present, the values are indices into these names, and a negative one is missing.
  std::optional<std::vector<std::string>> categories;

  Column() = default;

  Column(const void* data, std::int64_t size, DataType type, int device = kHost)
      : data(data), size(size), type(type), stride(size_of(type)), device(device) {}

  template <Element T>
  Column(const T* data, std::int64_t size, int device = kHost)
      : Column(data, size, data_type_of<T>(), device) {}

  template <Elements Range>
  Column(const Range& values) : Column(std::data(values), std::ssize(values)) {}

  Column named(std::string new_name) const;
  Column with_categories(std::vector<std::string> names) const;
};

/// One column, or one for each class.
struct Columns {
  std::vector<Column> list;

  Columns() = default;
  Columns(Column column) : list{std::move(column)} {}
  Columns(std::vector<Column> columns) : list(std::move(columns)) {}
  Columns(std::initializer_list<Column> columns) : list(columns) {}

  template <Elements Range>
  Columns(const Range& values) : list{Column(values)} {}

  /// The columns of a matrix stored row by row, or column by column, in `values`.
  static Columns row_major(const Column& values, std::int64_t columns);
  static Columns column_major(const Column& values, std::int64_t columns);
};

}  // namespace bulkmetrics
