// Counting, grouping and numbering rows by their cells.
#pragma once

#include <vector>

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

/// The cell of a row, if it has a slice and perhaps a byte within that.
template <bool kHasByte>
struct SliceCell {
  const i32* slice;
  const u8* byte;
  u32 width;

  BM_INLINE u32 operator()(i64 row) const {
    return kHasByte ? slice[row] * width + byte[row] : slice[row];
  }
};

struct AnyCell {
  Cells cells;

  BM_INLINE i64 operator()(i64 row) const { return cells(row); }
};

/// Calls `use` with the fastest way to get the cell of a row.
template <class Use>
auto with_cell_reader(const Cells& cells, const Use& use) {
  const bool is_plain = cells.slice != nullptr && cells.inner_cells == 1 &&
                        cells.inner.view.data == nullptr &&
                        cells.size() <= std::numeric_limits<i32>::max();
  const auto* bytes = static_cast<const u8*>(cells.outer.view.data);
  const auto width = static_cast<u32>(cells.outer_cells);
  if (is_plain && bytes == nullptr && width == 1)
    return use(SliceCell<false>{cells.slice, nullptr, 1});
  if (is_plain && cells.outer.is_bytes() && cells.outer.table == nullptr)
    return use(SliceCell<true>{cells.slice, bytes, width});
  return use(AnyCell{cells});
}

/// With the number of rows, these give the cells of a 2 x 2 table. They fit in registers.
struct FlagCounts {
  i64 outer = 0;
  i64 inner = 0;
  i64 both = 0;

  BM_INLINE friend FlagCounts operator+(const FlagCounts& a, const FlagCounts& b) {
    return {a.outer + b.outer, a.inner + b.inner, a.both + b.both};
  }
};

/// For cells whose codes are bytes of 0 and 1.
template <class Exec>
std::vector<i64> count_flags(Exec& exec, const Cells& cells) {
  const void* outer = cells.outer.view.data;
  if (cells.inner_cells == 1) {
    const i64 ones = exec.template reduce<i64>(
        cells.rows,
        of_bytes(outer, outer, [] BM_LAMBDA(u8 flag, u8 /*same*/) { return i64{flag}; }));
    return {cells.rows - ones, ones};
  }
  const auto sums = exec.template reduce<FlagCounts>(
      cells.rows, of_bytes(outer, cells.inner.view.data, [] BM_LAMBDA(u8 first, u8 second) {
        return FlagCounts{first, second, first & second};
      }));
  return {cells.rows - sums.outer - sums.inner + sums.both, sums.inner - sums.both,
          sums.outer - sums.both, sums.both};
}

template <class Exec>
Array<i64> count(Exec& exec, Cells cells, const i64* repeats) {
  if (cells.size() == 1 && repeats == nullptr) return filled(exec, 1, cells.rows);
  if (cells.slices == 1 && cells.size() <= kMaxByteCells && repeats == nullptr &&
      cells.outer.is_bytes() && (cells.inner.view.data == nullptr || cells.inner.is_bytes())) {
    const bool flags = cells.outer_cells == 2 && cells.inner_cells <= 2 &&
                       cells.outer.table == nullptr && cells.inner.table == nullptr;
    return flags ? Array<i64>(exec.memory(), count_flags(exec, cells))
                 : exec.count_byte_cells(cells);
  }

  if (repeats == nullptr && cells.size() <= std::numeric_limits<u32>::max()) {
    return with_cell_reader(
        cells, [&](auto cell_of) { return exec.count_runs(1, cells.rows, cells.size(), cell_of); });
  }
  return exec.histogram(cells.rows, 1, cells.size(), [=] BM_LAMBDA(i64 row, i64 /*column*/) {
    return Increment{cells(row), repeats != nullptr ? repeats[row] : 1};
  });
}

template <class Exec>
Array<i64> weight_shares(Exec& exec, Cells cells, ScaledWeights weights,
                         const std::vector<double>& totals) {
  const Array<double> uploaded(exec.memory(), totals);
  const double* total = uploaded.data();
  return tabulate<i64>(exec, cells.rows, [=] BM_LAMBDA(i64 row) {
    const double share = weights.scale * weights.view.number(row) / max(total[cells(row)], kTiny);
    return static_cast<i64>(0x1p61 * share);
  });
}

template <class CellOf>
struct CellDigits {
  CellOf cell_of;

  BM_INLINE u64 operator()(i64 row, int skipped) const {
    return static_cast<u64>(cell_of(row)) >> skipped;
  }
};

template <class Exec>
Grouping group(Exec& exec, Cells cells) {
  if (cells.size() == 1) return {{}, {exec.memory(), {0, cells.rows}}};
  Order order = with_cell_reader(cells, [&](auto cell_of) {
    return sort_indices(exec, cells.rows, bits_for(cells.size() - 1),
                        CellDigits<decltype(cell_of)>{cell_of});
  });
  const u64* words = order.words.data();
  const int index_bits = order.index_bits;
  const u64 mask = order.index_mask();
  const bool has_cells = order.holds_whole_keys;
  // Reading a cell off the sorted word spares a random access to its row.
  Offsets offsets = segment_offsets(exec, cells.rows, cells.size(), [=] BM_LAMBDA(i64 place) {
    return has_cells ? static_cast<i64>(words[place] >> index_bits)
                     : cells(static_cast<i64>(words[place] & mask));
  });
  return {indices_of(exec, std::move(order)), std::move(offsets)};
}

template <class Exec>
Grouping group_runs(Exec& exec, const i32* codes, i64 rows, i64 size) {
  const auto falls = rows < 2 ? 0 : exec.template reduce<i64>(rows - 1, [=] BM_LAMBDA(i64 row) {
    return i64{codes[row + 1] < codes[row] ? 1 : 0};
  });
  if (falls > 0) return group(exec, {.rows = rows, .slice = codes, .slices = size});
  return {{},
          segment_offsets(exec, rows, size, [=] BM_LAMBDA(i64 row) { return i64{codes[row]}; })};
}

/// The cell of a label and a prediction. The last 32 bits of their ordinals are enough.
struct GridCell {
  u32 low_label;
  u32 low_prediction;
  u32 width;

  BM_INLINE u32 at(u64 label, u64 prediction) const {
    return (static_cast<u32>(label) - low_label) * width +
           (static_cast<u32>(prediction) - low_prediction);
  }
  BM_INLINE u32 operator()(u8 label, u8 prediction) const {
    return at(ordinal_of(label), ordinal_of(prediction));
  }
};

template <class Reader>
struct PixelCell {
  Reader labels;
  Reader predictions;
  GridCell cell;

  BM_INLINE u32 operator()(i64 pixel) const {
    return cell.at(labels.ordinal(pixel), predictions.ordinal(pixel));
  }
};

template <class Exec>
Array<i64> count_grid(Exec& exec, const GridRequest& request) {
  const View& labels = request.labels;
  const View& predictions = request.predictions;
  const GridCell cell{static_cast<u32>(request.label_ordinals.low),
                      static_cast<u32>(request.prediction_ordinals.low),
                      static_cast<u32>(request.prediction_ordinals.size)};
  const auto count_with = [&](const auto& cell_of) {
    return exec.count_runs(request.images, labels.rows / request.images,
                           request.label_ordinals.size * request.prediction_ordinals.size, cell_of);
  };
  const auto both_are = [&](DataType type) {
    return labels.type == type && predictions.type == type && labels.is_dense() &&
           predictions.is_dense();
  };
  if (both_are(DataType::UInt8) || both_are(DataType::Bool))
    return count_with(of_bytes(labels.data, predictions.data, cell));
  if (both_are(DataType::Int64)) {
    return count_with(PixelCell<DenseReader<i64>>{
        {static_cast<const i64*>(labels.data)}, {static_cast<const i64*>(predictions.data)}, cell});
  }
  return count_with(PixelCell<StridedReader>{{labels}, {predictions}, cell});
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
  const Array<i64>& cell_starts = grouping.offsets.starts;
  const i64* starts = cell_starts.data();
  numbers.offsets = tabulate<i64>(exec, cell_starts.size(), [=] BM_LAMBDA(i64 cell) {
                      return before[starts[cell]];
                    }).to_host();
  return numbers;
}

}  // namespace bulkmetrics::kernels
