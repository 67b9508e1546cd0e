// Columns of categories: their distinct values, dense codes, and rows counted or grouped by them.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "requests.hpp"
#include "stages/executor.hpp"

namespace bulkmetrics::kernels {

/// A table with a slot for every ordinal that an array could hold.
struct Slots {
  u64 low;
  int shift;
  u64 last;

  explicit Slots(const Survey& survey)
      : low(survey.extent.low),
        shift(survey.unused_bits()),
        last((survey.extent.high - low) >> shift) {}

  /// Whether it is cheaper than sorting or searching.
  bool suits(i64 size) const {
    return last < static_cast<u64>(clamped<i64>(2 * size, 256, i64{1} << 24));
  }

  BM_INLINE i64 operator()(u64 ordinal) const { return static_cast<i64>((ordinal - low) >> shift); }
};

template <class Exec, class Reader>
std::vector<u64> distinct_by_table(Exec& exec, Reader reader, i64 size, Slots slots) {
  const std::vector<i64> seen = exec.histogram(size, 1, static_cast<i64>(slots.last) + 1,
                                               [=] BM_LAMBDA(i64 index, i64 /*column*/) {
                                                 return Increment{slots(reader.ordinal(index)), 1};
                                               })
                                    .to_host();
  std::vector<u64> ordinals;
  for (u64 slot = 0; slot < seen.size(); ++slot) {
    if (seen[slot] != 0) ordinals.push_back(slots.low + (slot << slots.shift));
  }
  return ordinals;
}

template <class Exec>
std::optional<std::vector<u64>> distinct_by_sort(Exec& exec, View view, Coder coder, i64 limit) {
  const StridedReader reader{view};
  const Array<u64> sorted = exec.template sort<u64>(
      view.size(), 0, coder.bits(),
      [=] BM_LAMBDA(i64 index) { return coder.encode(reader.ordinal(index)); });
  const u64* codes = sorted.data();
  const Array<i64> distinct_before = prefixes(exec, view.size(), [=] BM_LAMBDA(i64 index) {
    return index == 0 || codes[index] != codes[index - 1] ? 1 : 0;
  });
  const i64 total = distinct_before.fetch(view.size());
  if (total > limit) return std::nullopt;

  const Array<u64> unique(exec.memory(), total);
  const i64* before = distinct_before.data();
  u64* target = unique.data();
  exec.for_each(view.size(), [=] BM_LAMBDA(i64 index) {
    if (before[index + 1] != before[index]) target[before[index]] = codes[index];
  });
  std::vector<u64> ordinals = unique.to_host();
  std::reverse(ordinals.begin(), ordinals.end());
  for (u64& value : ordinals) value = coder.decode(value);
  return ordinals;
}

template <class Exec>
std::optional<std::vector<u64>> distinct(Exec& exec, const View& view, const Survey& survey,
                                         i64 limit) {
  const Slots slots(survey);
  if (!slots.suits(view.size())) return distinct_by_sort(exec, view, Coder(survey), limit);
  std::vector<u64> ordinals = with_reader(
      view, [&](auto reader) { return distinct_by_table(exec, reader, view.size(), slots); });
  if (std::ssize(ordinals) > limit) return std::nullopt;
  return ordinals;
}

template <class Exec, class Reader>
Array<i32> encode_by_table(Exec& exec, Reader reader, i64 size, Slots slots, const i32* table) {
  return tabulate<i32>(exec, size,
                       [=] BM_LAMBDA(i64 index) { return table[slots(reader.ordinal(index))]; });
}

template <class Exec>
Array<i32> encode(Exec& exec, const View& view, const Survey& survey,
                  const std::vector<u64>& ordinals, const std::vector<i32>& codes) {
  if (const Slots slots(survey); slots.suits(view.size())) {
    std::vector<i32> by_slot(slots.last + 1);
    for (std::size_t i = 0; i < ordinals.size(); ++i) by_slot[slots(ordinals[i])] = codes[i];
    const Array<i32> table(exec.memory(), by_slot);
    return with_reader(view, [&](auto reader) {
      return encode_by_table(exec, reader, view.size(), slots, table.data());
    });
  }
  const Array<u64> uploaded_ordinals(exec.memory(), ordinals);
  const Array<i32> uploaded_codes(exec.memory(), codes);
  const u64* from = uploaded_ordinals.data();
  const i32* to = uploaded_codes.data();
  const i64 size = uploaded_codes.size();
  const StridedReader reader{view};
  return tabulate<i32>(exec, view.size(), [=] BM_LAMBDA(i64 index) {
    const u64 ordinal = reader.ordinal(index);
    return to[partition_index(0, size, [&](i64 place) { return from[place] < ordinal; })];
  });
}

/// The cells of a 2 x 2 table, which fit in registers.
struct FourCounts {
  i64 all = 0;
  i64 outer = 0;
  i64 inner = 0;
  i64 both = 0;

  BM_INLINE friend FourCounts operator+(const FourCounts& a, const FourCounts& b) {
    return {a.all + b.all, a.outer + b.outer, a.inner + b.inner, a.both + b.both};
  }
};

template <class Exec>
std::vector<i64> count(Exec& exec, Cells cells, const i64* repeats) {
  const bool flags_only =
      cells.slices == 1 && repeats == nullptr && cells.outer_cells == 2 &&
      cells.outer.type == DataType::UInt8 &&
      (cells.inner_cells == 1 || (cells.inner_cells == 2 && cells.inner.type == DataType::UInt8));
  if (flags_only) {
    const auto* outer = static_cast<const u8*>(cells.outer.data);
    const auto* inner = cells.inner_cells == 2 ? static_cast<const u8*>(cells.inner.data) : outer;
    const auto sums = exec.template reduce<FourCounts>(cells.rows, [=] BM_LAMBDA(i64 row) {
      return FourCounts{1, outer[row], inner[row], outer[row] & inner[row]};
    });
    if (cells.inner_cells == 1) return {sums.all - sums.outer, sums.outer};
    return {sums.all - sums.outer - sums.inner + sums.both, sums.inner - sums.both,
            sums.outer - sums.both, sums.both};
  }
  if (cells.size() == 1 && repeats == nullptr) return {cells.rows};
  return exec
      .histogram(cells.rows, 1, cells.size(),
                 [=] BM_LAMBDA(i64 row, i64 /*column*/) {
                   return Increment{cells(row), repeats != nullptr ? repeats[row] : 1};
                 })
      .to_host();
}

template <class Exec>
Grouping group(Exec& exec, Cells cells) {
  if (cells.size() == 1) return {{}, {0, cells.rows}};
  Order order = sort_indices(
      exec, cells.rows, bits_for(cells.size() - 1),
      [=] BM_LAMBDA(i64 row, int skipped) { return static_cast<u64>(cells(row)) >> skipped; });
  Grouping grouping{indices_of(exec, std::move(order)), {}};
  const i64* rows = grouping.rows.data();
  grouping.offsets = segment_offsets(exec, cells.rows, cells.size(),
                                     [=] BM_LAMBDA(i64 place) { return cells(rows[place]); });
  return grouping;
}

template <class Exec>
UnitNumbers number_units(Exec& exec, const Cells& cells, const i64* repeats) {
  const Grouping grouping = group(exec, cells);
  const i64* rows = grouping.rows.data();
  const Array<i64> units_before = prefixes(exec, cells.rows, [=] BM_LAMBDA(i64 place) {
    return repeats != nullptr ? repeats[rows != nullptr ? rows[place] : place] : 1;
  });
  const i64* before = units_before.data();

  UnitNumbers numbers{Array<i64>(exec.memory(), cells.rows), {}};
  i64* first = numbers.first.data();
  exec.for_each(cells.rows, [=] BM_LAMBDA(i64 place) {
    first[rows != nullptr ? rows[place] : place] = before[place];
  });
  const Array<i64> cell_starts(exec.memory(), grouping.offsets);
  const i64* starts = cell_starts.data();
  numbers.offsets = tabulate<i64>(exec, cell_starts.size(), [=] BM_LAMBDA(i64 cell) {
                      return before[starts[cell]];
                    }).to_host();
  return numbers;
}

}  // namespace bulkmetrics::kernels
