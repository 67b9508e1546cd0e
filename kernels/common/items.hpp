// What gets ranked. Slices, classes and pairs of classes all become segments of one array.
#pragma once

#include "kernels/common/view.hpp"

namespace bulkmetrics::kernels {

enum class Layout : u8 {
  PerColumn,  // Each column against its own labels; segment slice * K + column.
  Pooled,     // All columns together, for micro averages; segment slice.
  Pairs,      // Column j on the rows of classes j and k; segment (slice * K + j) * K + k.
};

struct Item {
  i64 row;
  i64 segment;
  u64 ordinal;
  bool positive;
};

struct Items {
  View scores;
  Layout layout = Layout::PerColumn;
  const u8* positive = nullptr;  // [row][column], or null when `label` names the positive column.
  const i32* label = nullptr;
  const i32* slice = nullptr;  // Null: all rows are in slice 0.
  i64 slices = 1;

  BM_INLINE i64 per_row() const {
    return layout == Layout::Pairs ? 2 * (scores.columns - 1) : scores.columns;
  }

  BM_INLINE i64 segments_per_slice() const {
    if (layout == Layout::Pooled) return 1;
    return layout == Layout::Pairs ? scores.columns * scores.columns : scores.columns;
  }

  bool is_one_column() const {
    return scores.columns == 1 && scores.is_dense() && positive != nullptr;
  }
  BM_INLINE i64 size() const { return scores.rows * per_row(); }
  BM_INLINE i64 segments() const { return slices * segments_per_slice(); }
  BM_INLINE i64 row_of(i64 index) const { return per_row() == 1 ? index : index / per_row(); }

  BM_INLINE i64 first_segment(i64 row) const {
    return slice != nullptr ? slice[row] * segments_per_slice() : 0;
  }

  /// The one positive item of a row with a `label`, in a layout other than pairs.
  BM_INLINE Item own(i64 row) const { return (*this)[row * scores.columns + label[row]]; }

  BM_INLINE Item operator[](i64 index) const {
    const i64 row = row_of(index);
    const i64 place = index - row * per_row();
    const i64 first = first_segment(row);
    if (layout == Layout::Pairs) {
      // Against each other class, a row is a positive by its own column and a negative by theirs.
      const i64 own = label[row];
      const i64 other = place / 2 + (place / 2 >= own ? 1 : 0);
      const bool is_positive = place % 2 == 0;
      const i64 column = is_positive ? own : other;
      return {row, first + column * scores.columns + (is_positive ? other : own),
              scores.ordinal(row, column), is_positive};
    }
    return {row, first + (layout == Layout::Pooled ? 0 : place), scores.ordinal(row, place),
            positive != nullptr ? positive[index] != 0 : label[row] == place};
  }
};

}  // namespace bulkmetrics::kernels
