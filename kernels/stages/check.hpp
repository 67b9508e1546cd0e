// Checking input: its range, and the rows that break a rule.
#pragma once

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

struct ByteRange {
  u8 low = 0xff;
  u8 high = 0;

  BM_INLINE friend ByteRange operator+(ByteRange a, ByteRange b) {
    return {min(a.low, b.low), max(a.high, b.high)};
  }
};

/// Bytes are compared without widening each to an ordinal. Their range is all that is learnt, so
/// every value within it is taken to occur.
template <class Exec>
Extent<u64> extent_of_bytes(Exec& exec, const View& view) {
  const u8 zero = view.type == DataType::Int8 ? 0x80 : 0;
  const auto range = exec.template reduce<ByteRange>(
      view.size(), of_bytes(view.data, view.data, [=] BM_LAMBDA(u8 raw, u8 /*same*/) {
        const auto byte = static_cast<u8>(raw ^ zero);
        return ByteRange{byte, byte};
      }));
  Extent<u64> extent;
  for (int byte = range.low; byte <= range.high; ++byte)
    extent = extent + Extent<u64>::of(ordinal_of(byte - zero), kWideZero);
  return extent;
}

template <class Exec>
ColumnStats column_stats(Exec& exec, View view) {
  if (view.columns > 1 && view.row_stride == size_of(view.type)) {
    // Order does not matter here, and a column-major array is dense when transposed.
    std::swap(view.rows, view.columns);
    std::swap(view.row_stride, view.column_stride);
  }
  if (size_of(view.type) == 1 && view.is_dense()) return {extent_of_bytes(exec, view), view.type};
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
i64 count_rejected(Exec& exec, const std::vector<ColumnTest>& tests) {
  i64 longest = 0;
  for (const ColumnTest& test : tests) longest = max(longest, test.view.rows);
  const Array<ColumnTest> uploaded(exec.memory(), tests);
  const ColumnTest* first = uploaded.data();
  const ColumnTest* last = first + uploaded.size();
  return exec.template reduce<i64>(longest, [=] BM_LAMBDA(i64 row) {
    i64 failed = 0;
    for (const ColumnTest* test = first; test != last; ++test)
      failed += row < test->view.rows && !test->accepted(test->view.number(row)) ? 1 : 0;
    return failed;
  });
}

template <class Exec>
Rejected unlike(Exec& exec, View of_row, const i32* codes, View of_code) {
  return exec.template reduce<Rejected>(of_row.rows, [=] BM_LAMBDA(i64 row) {
    const double own = of_row.number(row);
    const double shared = of_code.number(codes[row]);
    return own == shared || (std::isnan(own) && std::isnan(shared)) ? Rejected{} : Rejected{1, row};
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
