// Checking input: its range, and the rows that break a rule.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

template <class Exec, class Reader>
Extent<u64> extent_of(Exec& exec, Reader reader, i64 size, DataType type) {
  using Ordinal = typename Reader::Ordinal;
  const auto zero = static_cast<Ordinal>(ordinal_of_zero(type));
  const auto extent = exec.template reduce<Extent<Ordinal>>(
      size, [=] BM_LAMBDA(i64 index) { return Extent<Ordinal>::of(reader.ordinal(index), zero); });
  return {extent.low, extent.high, extent.gap, extent.bits};
}

/// The bits that any byte has, and that any byte lacks.
struct ByteBits {
  u8 set = 0;
  u8 clear = 0;

  BM_INLINE friend ByteBits operator+(ByteBits a, ByteBits b) {
    return {static_cast<u8>(a.set | b.set), static_cast<u8>(a.clear | b.clear)};
  }
};

/// Most bytes are labels of 0 and 1, which can be told without widening each to an ordinal.
template <class Exec>
std::optional<Extent<u64>> extent_of_flags(Exec& exec, const View& view) {
  const auto* bytes = static_cast<const u8*>(view.data);
  const auto bits = exec.template reduce<ByteBits>(view.size(), [=] BM_LAMBDA(i64 index) {
    return ByteBits{bytes[index], static_cast<u8>(~bytes[index])};
  });
  if (bits.set > 1) return std::nullopt;
  return Extent<u64>::of(kWideZero + (~bits.clear & 1), kWideZero) +
         Extent<u64>::of(kWideZero + bits.set, kWideZero);
}

template <class Exec>
ColumnStats column_stats(Exec& exec, View view) {
  if (view.columns > 1 && view.row_stride == size_of(view.type)) {
    // Order does not matter here, and a column-major array is dense when transposed.
    std::swap(view.rows, view.columns);
    std::swap(view.row_stride, view.column_stride);
  }
  if (size_of(view.type) == 1 && view.is_dense()) {
    if (const auto extent = extent_of_flags(exec, view)) return {*extent, view.type};
  }
  return {with_reader(view,
                      [&](auto reader) { return extent_of(exec, reader, view.size(), view.type); }),
          view.type};
}

template <class Exec>
Rejected reject(Exec& exec, const ColumnTest& test) {
  const StridedReader reader{test.view};
  const Accepted accepted = test.accepted;
  return exec.template reduce<Rejected>(test.view.size(), [=] BM_LAMBDA(i64 index) {
    return accepted(reader.number(index)) ? Rejected{} : Rejected{1, index};
  });
}

template <class Exec>
Rejected unlike(Exec& exec, View of_row, const i32* codes, View of_code) {
  return exec.template reduce<Rejected>(of_row.rows, [=] BM_LAMBDA(i64 row) {
    return of_row.number(row) == of_code.number(codes[row]) ? Rejected{} : Rejected{1, row};
  });
}

template <class Exec>
Array<i64> select(Exec& exec, const std::vector<ColumnTest>& tests) {
  const i64 rows = tests.front().view.rows;
  const Array<ColumnTest> uploaded(exec.memory(), tests);
  const ColumnTest* first = uploaded.data();
  const ColumnTest* last = first + uploaded.size();
  return indices_where(exec, rows, [=] BM_LAMBDA(i64 row) {
    for (const ColumnTest* test = first; test != last; ++test) {
      for (i64 column = 0; column < test->view.columns; ++column) {
        if (!test->accepted(test->view.number(row, column))) return false;
      }
    }
    return true;
  });
}

template <class Exec>
ClassWeightRange class_weights(Exec& exec, const View& weights, const u8* labels) {
  const View view = weights;
  return exec.template reduce<ClassWeightRange>(view.rows, [=] BM_LAMBDA(i64 row) {
    const double weight = view.number(row);
    // 0 for the row's own class and infinity for the other, without a branch.
    const auto bar = [&](u64 label) {
      return std::bit_cast<double>((labels[row] ^ label) * 0x7ff0000000000000U);
    };
    return ClassWeightRange{{weight + bar(0), weight + bar(1)}, {weight - bar(0), weight - bar(1)}};
  });
}

}  // namespace bulkmetrics::kernels
