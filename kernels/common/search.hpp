// What the search for weak slices works on: rows with a loss and a bin of each feature, and a table
// of losses for each set of features.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "kernels/common/view.hpp"

namespace bulkmetrics::kernels {

constexpr int kMaxConditions = 3;

/// A feature lies in the bins from `first` to `last`. The default holds for every row.
struct Condition {
  i32 feature = 0;
  u8 first = 0;
  u8 last = 255;
};

using Conditions = std::array<Condition, kMaxConditions>;

/// Slices are chosen on one half of the rows, and confirmed on the other.
enum class Half : u8 { Choosing = 1, HeldOut = 2, Both = Choosing | HeldOut };

struct RowSelection {
  Half half = Half::Both;
  Conditions within{};
  std::vector<Conditions> without{};
};

struct SearchRows {
  i64 size = 0;
  i64 features = 0;
  const u8* bins = nullptr;  // [feature][row]
  double* losses = nullptr;  // NaN marks a row that the metric does not count.
  View weights{};            // It is absent if every row weighs 1.
  double weight_scale = 1;
  const i64* count = nullptr;
  const Half* halves = nullptr;         // A row with a count can be in both.
  const i64* held_out_count = nullptr;  // It is set if there are counts.
  const i32* cluster = nullptr;
  i64 clusters = 0;

  BM_INLINE double weight(i64 row) const {
    return weights.data != nullptr ? weight_scale * weights.number(row) : 1;
  }

  /// How many times a row that is in this half counts there.
  BM_INLINE i64 times_in(i64 row, Half half) const {
    if (count == nullptr) return 1;
    const i64 held_out = held_out_count[row];
    return half == Half::Both      ? count[row]
           : half == Half::HeldOut ? held_out
                                   : count[row] - held_out;
  }
};

/// Sums over some rows or clusters, each of which has a weight and a weighted loss.
struct LossMoments {
  double units = 0;
  double weight = 0;
  double loss = 0;
  double weight_squares = 0;
  double products = 0;
  double loss_squares = 0;

  BM_INLINE static LossMoments of(double times, double weight, double loss) {
    return {times,
            times * weight,
            times * loss,
            times * weight * weight,
            times * weight * loss,
            times * loss * loss};
  }

  BM_INLINE friend LossMoments operator+(const LossMoments& a, const LossMoments& b) {
    return {a.units + b.units,       a.weight + b.weight,
            a.loss + b.loss,         a.weight_squares + b.weight_squares,
            a.products + b.products, a.loss_squares + b.loss_squares};
  }
};

/// One cell of a table. Its sums are in fixed point, so they are exact in any order.
struct alignas(32) LossSums {
  i64 rows = 0;
  i64 weight = 0;
  i64 loss = 0;     // Each loss is taken times its weight.
  i64 squares = 0;  // These are the squares of those products.

  BM_INLINE friend LossSums operator+(const LossSums& a, const LossSums& b) {
    return {a.rows + b.rows, a.weight + b.weight, a.loss + b.loss, a.squares + b.squares};
  }
  BM_INLINE friend LossSums operator-(const LossSums& a, const LossSums& b) {
    return {a.rows - b.rows, a.weight - b.weight, a.loss - b.loss, a.squares - b.squares};
  }
};

/// How a slice's mean loss differs from that of the other rows of a wider slice.
struct Contrast {
  double excess = 0;
  double z = 0;
  double explained = 0;  // The sum of squared losses that telling the two apart removes.
};

/// What each real sum is multiplied by in `LossSums`.
struct FixedPoint {
  double weight = 1;
  double loss = 1;
  double squares = 1;

  BM_INLINE LossSums sums_of(i64 times, double row_weight, double row_loss) const {
    const auto rows = static_cast<double>(times);
    const double product = row_weight * row_loss;
    return {times, static_cast<i64>(rows * row_weight * weight),
            static_cast<i64>(rows * product * loss),
            static_cast<i64>(rows * product * product * squares)};
  }

  BM_INLINE double weight_of(const LossSums& of) const {
    return static_cast<double>(of.weight) / weight;
  }

  BM_INLINE double mean(const LossSums& of) const {
    return static_cast<double>(of.loss) / loss / weight_of(of);
  }

  BM_INLINE double variance(const LossSums& of) const {
    return static_cast<double>(of.squares) / squares * static_cast<double>(of.rows) /
               (weight_of(of) * weight_of(of)) -
           mean(of) * mean(of);
  }

  /// This only guides the choice of slices, so it takes the rows to be independent.
  BM_INLINE Contrast contrast(const LossSums& slice, const LossSums& wider) const {
    const LossSums rest = wider - slice;
    if (slice.weight <= 0 || rest.weight <= 0) return {};
    const double excess = mean(slice) - mean(rest);
    const double spread = max(variance(slice), variance(wider));
    if (!(spread > 0)) return {};
    const double rows =
        1 / (1 / static_cast<double>(slice.rows) + 1 / static_cast<double>(rest.rows));
    return {excess, excess * std::sqrt(rows / spread),
            excess * excess / (1 / weight_of(slice) + 1 / weight_of(rest))};
  }
};

/// Some features, whose table has a cell for each combination of their bins. Unused places have
/// one bin and a stride of 0.
struct FeatureSet {
  i32 size = 0;
  std::array<i32, kMaxConditions> features{};
  std::array<i32, kMaxConditions> bins{1, 1, 1};
  std::array<i32, kMaxConditions> strides{};
  i64 first_cell = 0;
  std::array<i64, kMaxConditions> first_of_parent{};  // Of the set without each feature.
  /// Unless it is one of the longest, a set with one more feature, and the place of that feature.
  i32 child = 0;
  i32 place_in_child = 0;

  BM_INLINE i32 cells() const { return bins[0] * bins[1] * bins[2]; }

  /// In these two, `cell` counts from the start of this table.
  BM_INLINE i32 bin_at(i32 cell, int place) const { return cell / strides[place] % bins[place]; }
  BM_INLINE i64 parent_of(i32 cell, int place) const {
    const i32 stride = strides[place];
    const i32 in_parent = cell / (stride * bins[place]) * stride + cell % stride;
    return first_of_parent[place] + in_parent;
  }
  /// The first of the cells whose parent is the one that has this number in its own table.
  BM_INLINE i64 first_child_of(i32 in_parent, int place) const {
    const i32 stride = strides[place];
    return first_cell + i64{in_parent / stride * stride * bins[place] + in_parent % stride};
  }
};

/// The tables lie end to end. The first set is empty, so the first cell holds all rows.
struct LossTables {
  const FeatureSet* sets = nullptr;
  i64 size = 0;
  LossSums* cells = nullptr;
  i64 all_cells = 0;
  FixedPoint scales{};
  /// Rows are added to the tables of the longest sets, which come last. The others are their sums.
  Range longest{};
  i64 widest = 0;  // The most cells in a table.

  BM_INLINE i64 set_of(i64 cell) const {
    return partition_index(0, size - 1, [&](i64 set) { return sets[set + 1].first_cell <= cell; });
  }
};

/// Entries to be added to the tables.
struct TableEntries {
  static constexpr i64 kRun = 128;

  i64 size;
  i64 stride;  // A multiple of `kRun` that holds the entries.
  /// [feature][entry]. On a GPU they lie at `place_in_warps`.
  const u8* bins;
  const LossSums* sums;
  i64 weight_of_row;  // It is 0 unless every entry is at most one row, of this weight.

  /// Within a run, word w has the wth entry of each quarter, so that a warp's loads have no gaps.
  BM_INLINE static i64 place_in_warps(i64 entry) {
    return (entry & -kRun) | (entry & 31) << 2 | (entry >> 5 & 3);
  }
  BM_INLINE static i64 entry_in_warps(i64 place) {
    return (place & -kRun) | (place & 3) << 5 | (place >> 2 & 31);
  }

  BM_INLINE i32 cell(const FeatureSet& set, i64 entry) const {
    i32 found = 0;
    BM_FOR_LANES(place, kMaxConditions)
    found += set.strides[place] * bins[set.features[place] * stride + entry];
    return found;
  }
};

/// What a slice needs in order to be chosen.
struct SliceBar {
  i64 rows = 0;
  /// For each number of conditions, the least z against all rows and against each parent.
  std::array<double, kMaxConditions + 1> z{};
};

struct WorstCell {
  double explained = 0;  // It is 0 if no cell clears the bar.
  i64 cell = 0;
  i64 set = 0;

  BM_INLINE friend WorstCell operator+(const WorstCell& a, const WorstCell& b) {
    return b.explained > a.explained || (b.explained == a.explained && b.cell < a.cell) ? b : a;
  }
};

}  // namespace bulkmetrics::kernels
