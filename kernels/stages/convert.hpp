// Element-wise conversions of input columns.
#pragma once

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

template <class Exec>
void copy(Exec& exec, View source, const i64* rows, View target) {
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
  return tabulate<u8>(exec, size, [=] BM_LAMBDA(i64 index) {
    const double number = reader.number(index);
    return static_cast<u8>(static_cast<u8>(number >= low) & static_cast<u8>(number <= high));
  });
}

template <class Exec>
Array<u8> within(Exec& exec, const View& view, double low, double high) {
  return with_reader(
      view, [&](auto reader) { return flag_within(exec, reader, view.size(), low, high); });
}

template <class Exec>
Array<u8> at_least(Exec& exec, View view, const i32* slice, const std::vector<double>& bounds) {
  const Array<double> uploaded(exec.memory(), bounds);
  const double* bound = uploaded.data();
  return tabulate<u8>(exec, view.rows, [=] BM_LAMBDA(i64 row) {
    return static_cast<u8>(view.number(row) >= bound[slice != nullptr ? slice[row] : 0]);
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

/// Equal-width bins of `a` less `b` (absent: 0). The end bins take all that lies beyond them.
template <class Exec>
Array<i32> even_bins(Exec& exec, View a, View b, double low, double high, i32 bins) {
  const double scale = high > low ? bins / (high - low) : 0;
  return tabulate<i32>(exec, a.rows, [=] BM_LAMBDA(i64 row) {
    const double place = (a.number(row) - (b.data != nullptr ? b.number(row) : 0) - low) * scale;
    return place > 0 ? static_cast<i32>(min(place, bins - 1.0)) : 0;
  });
}

/// Equal-width bins that include their upper edge; the first also includes 0.
template <class Exec>
Array<i32> probability_bins(Exec& exec, View scores, bool logits, i32 bins) {
  return tabulate<i32>(exec, scores.rows, [=] BM_LAMBDA(i64 row) {
    const double probability = probability_of(scores.number(row), logits);
    // The product can round across an edge, so the edge itself has the last word.
    const auto nearest_edge = static_cast<i32>(std::rint(probability * bins));
    const bool above = probability > static_cast<double>(nearest_edge) / bins;
    return max(above ? nearest_edge : nearest_edge - 1, 0);
  });
}

template <class Exec>
Array<i64> look_up(Exec& exec, const Array<i32>& codes, const Array<i64>& table) {
  const i32* code = codes.data();
  const i64* entries = table.data();
  return tabulate<i64>(exec, codes.size(), [=] BM_LAMBDA(i64 row) { return entries[code[row]]; });
}

template <class Exec>
Array<double> absolute_errors(Exec& exec, View a, View b) {
  return tabulate<double>(
      exec, a.rows, [=] BM_LAMBDA(i64 row) { return std::abs(a.number(row) - b.number(row)); });
}

}  // namespace bulkmetrics::kernels
