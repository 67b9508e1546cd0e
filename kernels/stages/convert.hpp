// Element-wise conversions of input columns.
#pragma once

#include <bit>
#include <cmath>

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

template <class T>
BM_INLINE void copy_element(const void* from, void* to) {
  *static_cast<T*>(to) = *static_cast<const T*>(from);
}

BM_INLINE void store_integer(u64 value, DataType type, void* to) {
  if (size_of(type) == 8) *static_cast<u64*>(to) = value;
  if (size_of(type) == 4) *static_cast<u32*>(to) = static_cast<u32>(value);
  if (size_of(type) == 2) *static_cast<u16*>(to) = static_cast<u16>(value);
  if (size_of(type) == 1) *static_cast<u8*>(to) = static_cast<u8>(value);
}

template <class From, class To>
struct CopyCode {
  const From* source;
  To* target;

  BM_INLINE void operator()(i64 index) const { target[index] = static_cast<To>(source[index]); }
};

/// Copies dense codes between int32 and a narrower type, if that is what the views hold.
template <class Narrow, class Exec>
bool copy_codes(Exec& exec, const View& source, const View& target, DataType narrow) {
  const auto copy_as = [&]<class From, class To>(From /*from*/, To /*to*/) {
    exec.for_each(target.size(),
                  CopyCode<From, To>{static_cast<const From*>(source.data),
                                     static_cast<To*>(const_cast<void*>(target.data))});
    return true;
  };
  if (!source.is_dense() || !target.is_dense()) return false;
  if (source.type == narrow && target.type == DataType::Int32) return copy_as(Narrow{}, i32{});
  return source.type == DataType::Int32 && target.type == narrow && copy_as(i32{}, Narrow{});
}

template <class Exec>
void copy(Exec& exec, View source, const i64* rows, View target) {
  if (rows == nullptr && (copy_codes<u8>(exec, source, target, DataType::UInt8) ||
                          copy_codes<std::int16_t>(exec, source, target, DataType::Int16))) {
    return;
  }
  exec.for_each(target.size(), [=] BM_LAMBDA(i64 index) {
    const i64 place = target.columns == 1 ? index : index / target.columns;
    const i64 column = index - place * target.columns;
    const i64 row = rows != nullptr ? rows[place] : place;
    const void* from = source.address(row, column);
    void* to = const_cast<std::byte*>(target.address(place, column));
    if (target.type == DataType::Float64) {
      *static_cast<double*>(to) = source.number(row, column);
    } else if (target.type == DataType::Float32) {
      copy_element<float>(from, to);
    } else if (is_floating(target.type)) {
      copy_element<u16>(from, to);
    } else if (is_floating(source.type)) {
      store_integer(static_cast<i64>(source.number(row, column)), target.type, to);
    } else {
      store_integer(source.ordinal(row, column) - ordinal_of_zero(source.type), target.type, to);
    }
  });
}

template <class Exec, class Reader>
Array<u8> flag_within(Exec& exec, Reader reader, i64 size, double low, double high) {
  return tabulate_vectorised<u8>(exec, size, [=] BM_LAMBDA(i64 index) {
    const double number = reader.number(index);
    return static_cast<u8>(static_cast<u8>(number >= low) & static_cast<u8>(number <= high));
  });
}

template <class Exec>
Array<u8> within(Exec& exec, const View& view, double low, double high) {
  return with_reader(
      view, [&](auto reader) { return flag_within(exec, reader, view.size(), low, high); });
}

/// A binary search without branches, which no processor could predict.
template <class Exec>
Array<u8> at_least(Exec& exec, View view, const i32* slice, const std::vector<double>& bounds,
                   i32 each) {
  const Array<double> uploaded(exec.memory(), bounds);
  const double* all = uploaded.data();
  const auto widest = static_cast<i32>(std::bit_floor(static_cast<u32>(each)));
  return tabulate<u8>(exec, view.rows, [=] BM_LAMBDA(i64 row) {
    const double number = view.number(row);
    const double* own = all + i64{each} * (slice != nullptr ? slice[row] : 0);
    i32 reached = 0;
    for (i32 step = widest; step > 0; step /= 2)
      reached += step * static_cast<i32>(number >= own[min(reached + step, each) - 1]);
    return static_cast<u8>(min(reached, each));
  });
}

template <class Exec>
Array<i32> bins_between(Exec& exec, View view, const std::vector<double>& edges) {
  const Array<double> uploaded(exec.memory(), edges);
  const double* edge = uploaded.data();
  const i64 size = uploaded.size();
  return tabulate<i32>(exec, view.rows, [=] BM_LAMBDA(i64 row) {
    const double number = view.number(row);
    if (std::isnan(number)) return static_cast<i32>(size + 1);
    return static_cast<i32>(partition_index(0, size, [&](i64 bin) { return edge[bin] < number; }));
  });
}

template <class Exec>
Array<i64> integers(Exec& exec, View view) {
  return tabulate<i64>(exec, view.rows,
                       [=] BM_LAMBDA(i64 row) { return static_cast<i64>(view.number(row)); });
}

template <class Exec>
Array<double> product(Exec& exec, View a, View b, double scale) {
  return tabulate<double>(exec, max(a.rows, b.rows), [=] BM_LAMBDA(i64 row) {
    return scale * (a.data != nullptr ? a.number(row) : 1) *
           (b.data != nullptr ? b.number(row) : 1);
  });
}

/// Calls `use` with readers for two columns, which are fast if both are of one floating type.
template <class Use>
auto with_float_readers(const View& a, const View& b, const Use& use) {
  const auto both_are = [&](DataType type) {
    return a.type == type && b.type == type && a.is_dense() && b.is_dense();
  };
  const auto dense = [&]<class T>(T /*type*/) {
    return use(DenseReader<T>{static_cast<const T*>(a.data)},
               DenseReader<T>{static_cast<const T*>(b.data)});
  };
  if (both_are(DataType::Float32)) return dense(float{});
  if (both_are(DataType::Float64)) return dense(double{});
  return use(StridedReader{a}, StridedReader{b});
}

template <class Reader>
struct EvenBin {
  Reader a;
  Reader b;
  double share_of_b;
  double low;
  double scale;
  double last;

  BM_INLINE u8 operator()(i64 row) const {
    const double place = (a.number(row) - share_of_b * b.number(row) - low) * scale;
    return static_cast<u8>(static_cast<i32>(place > 0 ? min(place, last) : 0));
  }
};

/// Up to 256 equal-width bins of `a` less `b` (absent: 0). The end bins take all that lies beyond
/// them.
template <class Exec>
Array<u8> even_bins(Exec& exec, View a, View b, double low, double high, i32 bins) {
  const double scale = high > low ? bins / (high - low) : 0;
  const bool has_b = b.data != nullptr;
  return with_float_readers(a, has_b ? b : a, [&]<class Reader>(Reader first, Reader second) {
    return tabulate_vectorised<u8>(
        exec, a.rows, EvenBin<Reader>{first, second, has_b ? 1.0 : 0.0, low, scale, bins - 1.0});
  });
}

template <class Reader, bool kLogits>
struct ProbabilityBin {
  Reader scores;
  double bins;

  BM_INLINE i32 operator()(i64 row) const {
    const double probability = probability_of(scores.number(row), kLogits);
    // The product can round across an edge, so the edge itself has the last word.
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): The product is never negative.
    const auto nearest_edge = static_cast<i32>(probability * bins + 0.5);
    return max(probability > nearest_edge / bins ? nearest_edge : nearest_edge - 1, 0);
  }
};

/// Equal-width bins that include their upper edge; the first also includes 0.
template <class Exec>
Array<i32> probability_bins(Exec& exec, View scores, bool logits, i32 bins) {
  const auto count = static_cast<double>(bins);
  if (logits)
    return tabulate<i32>(exec, scores.rows, ProbabilityBin<StridedReader, true>{{scores}, count});
  return with_float_readers(scores, scores, [&]<class Reader>(Reader reader, Reader /*same*/) {
    return tabulate_vectorised<i32>(exec, scores.rows,
                                    ProbabilityBin<Reader, false>{reader, count});
  });
}

template <class Exec, class T>
Array<T> look_up(Exec& exec, const Array<i32>& codes, const Array<T>& table) {
  const i32* code = codes.data();
  const T* entries = table.data();
  return tabulate<T>(exec, codes.size(), [=] BM_LAMBDA(i64 row) { return entries[code[row]]; });
}

template <class Exec>
Array<double> absolute_errors(Exec& exec, View a, View b) {
  return tabulate<double>(
      exec, a.rows, [=] BM_LAMBDA(i64 row) { return std::abs(a.number(row) - b.number(row)); });
}

}  // namespace bulkmetrics::kernels
