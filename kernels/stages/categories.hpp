// Columns of categories: their distinct values and dense codes.
#pragma once

#include "kernels/common/ids.hpp"
#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

/// A table with a slot for every ordinal that an array could hold.
struct Slots {
  u64 low;
  int shift;
  u64 last;

  explicit Slots(const ColumnStats& stats)
      : low(stats.extent.low),
        shift(stats.unused_bits()),
        last((stats.extent.high - low) >> shift) {}

  /// Whether it is cheaper than sorting or searching.
  bool suits(i64 size) const {
    return last < static_cast<u64>(clamped<i64>(2 * size, 256, i64{1} << 24));
  }

  i64 size() const { return static_cast<i64>(last) + 1; }
  BM_INLINE i64 operator()(u64 ordinal) const { return static_cast<i64>((ordinal - low) >> shift); }
  BM_INLINE u64 ordinal_at(i64 slot) const { return low + (static_cast<u64>(slot) << shift); }
};

template <class Exec, class Reader>
Array<u64> distinct_by_table(Exec& exec, Reader reader, i64 size, Slots slots) {
  const Array<i64> counts = exec.count_runs(1, size, slots.size(), [=] BM_LAMBDA(i64 index) {
    return static_cast<u32>(slots(reader.ordinal(index)));
  });
  const i64* count = counts.data();
  const Array<i64> used =
      indices_where(exec, slots.size(), [=] BM_LAMBDA(i64 slot) { return count[slot] != 0; });
  const i64* slot = used.data();
  return tabulate<u64>(exec, used.size(),
                       [=] BM_LAMBDA(i64 place) { return slots.ordinal_at(slot[place]); });
}

template <class Exec, class Reader>
Array<u64> distinct_by_sort(Exec& exec, Reader reader, i64 size, Coder coder) {
  const Array<u64> sorted = exec.template sort<u64>(
      size, 0, coder.bits(),
      [=] BM_LAMBDA(i64 index) { return coder.encode(reader.ordinal(index)); });
  const u64* codes = sorted.data();  // They count down from the largest value.
  const Array<i64> firsts = indices_where(exec, size, [=] BM_LAMBDA(i64 place) {
    return place == 0 || codes[place] != codes[place - 1];
  });
  const i64* last = firsts.data() + firsts.size() - 1;
  return tabulate<u64>(exec, firsts.size(),
                       [=] BM_LAMBDA(i64 place) { return coder.decode(codes[last[-place]]); });
}

template <class Exec>
Array<u64> distinct(Exec& exec, const View& view, const ColumnStats& stats) {
  const Slots slots(stats);
  if (!slots.suits(view.size()))
    return distinct_by_sort(exec, StridedReader{view}, view.size(), Coder(stats));
  return with_reader(
      view, [&](auto reader) { return distinct_by_table(exec, reader, view.size(), slots); });
}

/// Distinct ordinals in rising order, and the code of each.
struct Dictionary {
  const u64* ordinals;
  const i32* codes;  // Null: an ordinal's place is its code.
  i64 size;

  BM_INLINE i32 code_at(i64 place) const {
    return codes != nullptr ? codes[place] : static_cast<i32>(place);
  }
};

template <class Exec, class Reader>
Array<i32> encode_by_table(Exec& exec, Reader reader, i64 size, Slots slots, Dictionary known) {
  const Array<i32> by_slot(exec.memory(), slots.size());
  i32* table = by_slot.data();
  exec.for_each(known.size, [=] BM_LAMBDA(i64 place) {
    table[slots(known.ordinals[place])] = known.code_at(place);
  });
  return tabulate<i32>(exec, size,
                       [=] BM_LAMBDA(i64 index) { return table[slots(reader.ordinal(index))]; });
}

template <class Exec, class Reader>
Array<i32> encode_by_search(Exec& exec, Reader reader, i64 size, Dictionary known) {
  return tabulate<i32>(exec, size, [=] BM_LAMBDA(i64 index) {
    const u64 ordinal = reader.ordinal(index);
    return known.code_at(
        partition_index(0, known.size, [&](i64 place) { return known.ordinals[place] < ordinal; }));
  });
}

template <class Exec>
Array<i32> encode(Exec& exec, const View& view, const ColumnStats& stats,
                  const Array<u64>& ordinals, const i32* codes) {
  const Dictionary known{ordinals.data(), codes, ordinals.size()};
  const Slots slots(stats);
  if (!slots.suits(view.size()))
    return encode_by_search(exec, StridedReader{view}, view.size(), known);
  return with_reader(
      view, [&](auto reader) { return encode_by_table(exec, reader, view.size(), slots, known); });
}

/// Reads the number of each row's cell, as if it were an unsigned column.
struct CellReader {
  Cells cells;

  BM_INLINE u64 ordinal(i64 row) const { return static_cast<u64>(cells(row)); }

  ColumnStats column_stats() const {
    return {{0, static_cast<u64>(cells.size() - 1), 0, 1}, DataType::UInt64};
  }
};

template <class Exec>
Pairs occupied(Exec& exec, const Cells& cells) {
  const CellReader reader{cells};
  const Slots slots(reader.column_stats());
  const bool by_table = slots.suits(cells.rows);
  const Array<u64> numbers =
      by_table ? distinct_by_table(exec, reader, cells.rows, slots)
               : distinct_by_sort(exec, reader, cells.rows, Coder(reader.column_stats()));
  const u64* cell = numbers.data();
  const Dictionary known{cell, nullptr, numbers.size()};
  const auto inner = static_cast<u64>(cells.inner_cells);
  Pairs pairs;
  pairs.of_row = by_table ? encode_by_table(exec, reader, cells.rows, slots, known)
                          : encode_by_search(exec, reader, cells.rows, known);
  pairs.first = tabulate<i32>(
      exec, known.size, [=] BM_LAMBDA(i64 pair) { return static_cast<i32>(cell[pair] / inner); });
  pairs.second = tabulate<i32>(
      exec, known.size, [=] BM_LAMBDA(i64 pair) { return static_cast<i32>(cell[pair] % inner); });
  return pairs;
}

template <class Exec>
Array<i64> ids(Exec& exec, const Array<u64>& ordinals, DataType type) {
  const u64* ordinal = ordinals.data();
  return tabulate<i64>(exec, ordinals.size(),
                       [=] BM_LAMBDA(i64 place) { return id_of_number(ordinal[place], type); });
}

}  // namespace bulkmetrics::kernels
