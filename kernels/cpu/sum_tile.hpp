// The CPU's sum of one tile of observed rows.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/stages/sums.hpp"

namespace bulkmetrics::kernels {

template <class F>
auto sum_tile(const F& f, const Tile& tile) {
  decltype(f(tile, 0)) sum{};
  for (i64 entry = tile.entries.begin; entry < tile.entries.end; ++entry)
    sum = sum + f(tile, entry);
  return sum;
}

/// The numbers of a block of rows, as doubles. Looking at each column's type and at the kind of
/// terms once a block, not once a row, leaves loops that vectorise.
class RowBlock {
 public:
  static constexpr i64 kRows = 256;
  static constexpr int kSums = 8;  // Independent ones, as many as the widest register holds.
  using PartialSums = std::array<std::array<double, kSums>, kTerms>;

  RowBlock(const SumTiles& job, const Tile& tile, Range entries)
      : job_(job),
        entries_(entries),
        centre_(job.terms.centre_of(job.first_segment + tile.segment)) {
    const Terms& terms = job.terms;
    read(terms.a, tile.column, 0, x_);
    read(terms.b, tile.column, 0, y_);
    read(view_of(terms.label, 0, terms.columns), tile.column, 0, positive_);
    read(view_of(job.units.weight, 0), 0, 1, amount_);
    if (job.units.size == nullptr) return;
    for (i64 place = 0; place < entries.size(); ++place)
      amount_[place] *= static_cast<double>(job.units.size[job.row_at(entries.begin + place)]);
  }

  template <TermKind kKind>
  void add_to(PartialSums& partial) const {
    const auto add = [&](i64 place, i64 lane) {
      const Sums terms = job_.terms.of(kKind, x_[place], y_[place], positive_[place], centre_);
      BM_UNROLL for (int term = 0; term < kTerms; ++term) {
        // A row of no weight adds nothing, even if its terms overflow.
        const double share = terms.of[term] * amount_[place];
        partial[term][lane] += amount_[place] == 0 ? 0 : share;
      }
    };
    i64 first = 0;
    for (; first + kSums <= entries_.size(); first += kSums) {
      _Pragma("GCC unroll 1") for (int lane = 0; lane < kSums; ++lane) add(first + lane, lane);
    }
    for (i64 place = first; place < entries_.size(); ++place) add(place, place - first);
  }

 private:
  using Numbers = std::array<double, kRows>;

  void read(const View& view, i64 column, double absent, Numbers& numbers) const {
    const i64 size = entries_.size();
    const auto copy_from = [&]<class T>(T /*type*/) {
      const auto* cells = reinterpret_cast<const T*>(view.address(0, column));
      const i64 stride = view.row_stride / static_cast<i64>(sizeof(T));
      if (job_.rows == nullptr && stride == 1) {
        std::copy_n(cells + entries_.begin, size, numbers.begin());
        return;
      }
      for (i64 place = 0; place < size; ++place)
        numbers[place] = cells[job_.row_at(entries_.begin + place) * stride];
    };
    if (view.data == nullptr) {
      std::fill_n(numbers.begin(), size, absent);
    } else if (view.type == DataType::Float32) {
      copy_from(float{});
    } else if (view.type == DataType::Float64) {
      copy_from(double{});
    } else if (view.type == DataType::UInt8) {
      copy_from(u8{});
    } else {
      for (i64 place = 0; place < size; ++place)
        numbers[place] = view.number(job_.row_at(entries_.begin + place), column);
    }
  }

  const SumTiles& job_;
  Range entries_;
  double centre_;
  alignas(64) Numbers x_;
  alignas(64) Numbers y_;
  alignas(64) Numbers positive_;
  alignas(64) Numbers amount_;
};

inline Sums sum_tile(const SumTiles& job, const Tile& tile) {
  RowBlock::PartialSums partial{};
  for (i64 first = tile.entries.begin; first < tile.entries.end; first += RowBlock::kRows) {
    const RowBlock block(job, tile, {first, min(first + RowBlock::kRows, tile.entries.end)});
    with_kind(job.terms.kind, [&](auto kind) { block.add_to<decltype(kind)::value>(partial); });
  }
  Sums sums;
  for (int term = 0; term < kTerms; ++term) {
    for (const double sum : partial[term]) sums.of[term] += sum;
  }
  return sums;
}

}  // namespace bulkmetrics::kernels
