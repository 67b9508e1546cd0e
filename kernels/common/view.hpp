// Reading a caller's array, as numbers and as unsigned integers in the same order.
#pragma once

#include <bit>
#include <cstddef>
#include <type_traits>

#include "bulkmetrics/data_type.hpp"
#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

constexpr u32 kFloatZero = u32{1} << 31;
constexpr u64 kWideZero = u64{1} << 63;

/// The ordinal of a number: an unsigned integer that sorts as the number does. Both zeros share
/// one ordinal, and a NaN lies beyond the infinity of its sign.
template <class T>
BM_INLINE auto ordinal_of(T number) {
  if constexpr (std::is_floating_point_v<T>) {
    using Bits = std::conditional_t<sizeof(T) == 4, u32, u64>;
    constexpr Bits kSign = Bits{1} << (8 * sizeof(T) - 1);
    const auto bits = std::bit_cast<Bits>(number);
    return bits >= kSign ? Bits{0} - bits : bits + kSign;
  } else if constexpr (std::is_same_v<T, u64>) {
    return number;
  } else {
    return static_cast<u64>(static_cast<i64>(number)) + kWideZero;
  }
}

BM_INLINE constexpr u64 ordinal_of_zero(DataType type) {
  if (type == DataType::UInt64) return 0;
  return is_floating(type) && type != DataType::Float64 ? kFloatZero : kWideZero;
}

BM_INLINE float float_of(u32 ordinal) {
  return std::bit_cast<float>(ordinal < kFloatZero ? 0U - ordinal : ordinal - kFloatZero);
}

/// The inverse of `ordinal_of`, for an element of a view of this type.
BM_INLINE double number_of(u64 ordinal, DataType type) {
  if (is_floating(type) && type != DataType::Float64) return float_of(static_cast<u32>(ordinal));
  const u64 zero = ordinal_of_zero(type);
  const u64 magnitude = ordinal < zero ? zero - ordinal : ordinal - zero;
  const double number =
      type == DataType::Float64 ? std::bit_cast<double>(magnitude) : static_cast<double>(magnitude);
  return ordinal < zero ? -number : number;
}

/// A format of 16 bits. Both are widened by the same arithmetic, so that one loop serves them.
struct HalfFormat {
  u32 shift;     // From the end of its fraction to that of a float32.
  u32 bias;      // What the exponent gains. That of an infinity or a NaN gains it twice.
  u32 infinity;  // Its bits.
  u32 least;     // Any bits below these count multiples of 2^-24.

  BM_INLINE static HalfFormat of(DataType type) {
    return type == DataType::Float16 ? HalfFormat{13, 112U << 23, 0x7c00, 0x400}
                                     : HalfFormat{16, 0, 0x7f80, 0};
  }
  BM_INLINE float widen(u32 half) const {
    const u32 rest = half & 0x7fffU;
    const u32 normal = (rest << shift) + bias + (rest >= infinity ? bias : 0);
    const float subnormal = static_cast<float>(static_cast<i32>(rest)) * 0x1p-24F;
    return std::bit_cast<float>((half & 0x8000U) << 16 |
                                (rest < least ? std::bit_cast<u32>(subnormal) : normal));
  }
};

/// A rows x columns array of any type and layout, in the back end's memory.
struct View {
  const void* data = nullptr;
  DataType type = DataType::Float64;
  i64 rows = 0;
  i64 columns = 1;
  i64 row_stride = 0;  // In bytes, as is the next.
  i64 column_stride = 0;

  BM_INLINE i64 size() const { return rows * columns; }

  /// Whether the elements follow each other without gaps, row by row.
  BM_INLINE bool is_dense() const {
    return row_stride == columns * size_of(type) &&
           (columns == 1 || column_stride == size_of(type));
  }

  BM_INLINE const std::byte* address(i64 row, i64 column) const {
    return static_cast<const std::byte*>(data) + row * row_stride + column * column_stride;
  }

  BM_INLINE double number(i64 row, i64 column = 0) const {
    return read<double, AsNumber>(address(row, column));
  }

  BM_INLINE u64 ordinal(i64 row, i64 column = 0) const {
    return read<u64, AsOrdinal>(address(row, column));
  }

 private:
  struct AsNumber {
    template <class T>
    BM_INLINE static double from(T number) {
      return static_cast<double>(number);
    }
  };

  struct AsOrdinal {
    template <class T>
    BM_INLINE static u64 from(T number) {
      return ordinal_of(number);
    }
  };

  template <class T>
  BM_INLINE static T load(const void* at) {
    return *static_cast<const T*>(at);
  }

  template <class Result, class As>
  BM_INLINE Result read(const void* at) const {
    if (type == DataType::Float32) return As::from(load<float>(at));
    if (type == DataType::Float64) return As::from(load<double>(at));
    switch (type) {
      case DataType::Bool:
      case DataType::UInt8:
        return As::from(load<u8>(at));
      case DataType::Int8:
        return As::from(load<std::int8_t>(at));
      case DataType::Int16:
        return As::from(load<std::int16_t>(at));
      case DataType::Int32:
        return As::from(load<i32>(at));
      case DataType::Int64:
        return As::from(load<i64>(at));
      case DataType::UInt16:
        return As::from(load<u16>(at));
      case DataType::UInt32:
        return As::from(load<u32>(at));
      case DataType::UInt64:
        return As::from(load<u64>(at));
      case DataType::Float16:
      case DataType::BFloat16:
      case DataType::Float32:  // These two are tested first, as they are by far the most common.
      case DataType::Float64:
        break;
    }
    return As::from(HalfFormat::of(type).widen(load<u16>(at)));
  }
};

/// A view of a dense array that one of the stages made.
template <class T>
View view_of(const T* data, i64 rows, i64 columns = 1) {
  static_assert(std::is_same_v<T, u8> || std::is_same_v<T, i32> || std::is_same_v<T, i64> ||
                std::is_same_v<T, double>);
  constexpr DataType kType = std::is_same_v<T, u8>    ? DataType::UInt8
                             : std::is_same_v<T, i32> ? DataType::Int32
                             : std::is_same_v<T, i64> ? DataType::Int64
                                                      : DataType::Float64;
  return {data, kType, rows, columns, columns * size_of(kType), size_of(kType)};
}

/// Reads a dense view of a known type by flat index, so that loops over it vectorise.
template <class T>
struct DenseReader {
  using Ordinal = decltype(ordinal_of(T{}));
  const T* data;

  BM_INLINE double number(i64 index) const { return static_cast<double>(data[index]); }
  BM_INLINE Ordinal ordinal(i64 index) const { return ordinal_of(data[index]); }
  BM_INLINE Ordinal ordinal(i64 row, i64 column, i64 columns) const {
    return ordinal(row * columns + column);
  }
};

/// The same for float16 and bfloat16.
struct HalfReader {
  using Ordinal = u32;
  const u16* data;
  HalfFormat format;

  explicit HalfReader(const View& view)
      : data(static_cast<const u16*>(view.data)), format(HalfFormat::of(view.type)) {}
  static bool suits(const View& view) {
    return view.is_dense() && is_floating(view.type) && size_of(view.type) == 2;
  }
  BM_INLINE double number(i64 index) const { return format.widen(data[index]); }
  BM_INLINE u32 ordinal(i64 index) const { return ordinal_of(format.widen(data[index])); }
  BM_INLINE u32 ordinal(i64 row, i64 column, i64 columns) const {
    return ordinal(row * columns + column);
  }
};

/// Reads any view by flat index, row by row.
struct StridedReader {
  using Ordinal = u64;
  View view;

  BM_INLINE double number(i64 index) const {
    return view.columns == 1 ? view.number(index)
                             : view.number(index / view.columns, index % view.columns);
  }
  BM_INLINE u64 ordinal(i64 row, i64 column, i64 /*columns*/) const {
    return view.ordinal(row, column);
  }
  BM_INLINE u64 ordinal(i64 index) const {
    return view.columns == 1 ? view.ordinal(index)
                             : view.ordinal(index / view.columns, index % view.columns);
  }
};

/// Calls `use` with the fastest reader for `view`.
template <class Use>
auto with_reader(const View& view, const Use& use) {
  const auto is = [&](DataType type) { return view.is_dense() && view.type == type; };
  if (is(DataType::Float32)) return use(DenseReader<float>{static_cast<const float*>(view.data)});
  if (is(DataType::Float64)) return use(DenseReader<double>{static_cast<const double*>(view.data)});
  if (is(DataType::Bool) || is(DataType::UInt8))
    return use(DenseReader<u8>{static_cast<const u8*>(view.data)});
  if (is(DataType::Int8))
    return use(DenseReader<std::int8_t>{static_cast<const std::int8_t*>(view.data)});
  if (is(DataType::Int32)) return use(DenseReader<i32>{static_cast<const i32*>(view.data)});
  if (is(DataType::Int64)) return use(DenseReader<i64>{static_cast<const i64*>(view.data)});
  if (HalfReader::suits(view)) return use(HalfReader(view));
  return use(StridedReader{view});
}

}  // namespace bulkmetrics::kernels
