// The CPU's sums of one tile of observed rows: in all, and by bucket.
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

BM_INLINE void add_share(const Share& share, i64 buckets, Sums* sums) {
  for (i64 unit = 0; unit < share.units.size; ++unit) {
    Sums& sum = sums[bucket_of(share.units.key + unit, buckets)];
    sum = sum + share.each;
  }
}

template <class F>
void bucket_tile(const F& f, const Tile& tile, i64 buckets, Sums* sums) {
  for (i64 entry = tile.entries.begin; entry < tile.entries.end; ++entry)
    add_share(f.share(tile, entry), buckets, sums);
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
    if (job.units.size == nullptr && terms.known == nullptr) return;
    for (i64 place = 0; place < entries.size(); ++place) {
      const i64 row = job.row_at(entries.begin + place);
      draw_amounts(job.units, row, 0, ObservedDraws{}, &amount_[place]);
      if (terms.is_masked(row, tile.column)) amount_[place] = 0;
    }
  }

  template <TermKind kKind>
  Sums weighted_terms(i64 place) const {
    Sums terms = job_.terms.of(kKind, x_[place], y_[place], positive_[place], centre_);
    BM_UNROLL for (int term = 0; term < kTerms; ++term) {
      // A row of no weight adds nothing, even if its terms overflow.
      const double share = terms.of[term] * amount_[place];
      terms.of[term] = amount_[place] == 0 ? 0 : share;
    }
    return terms;
  }

  template <TermKind kKind>
  void add_to(PartialSums& partial) const {
    const auto add = [&](i64 place, i64 lane) {
      const Sums terms = weighted_terms<kKind>(place);
      BM_UNROLL for (int term = 0; term < kTerms; ++term) partial[term][lane] += terms.of[term];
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

inline void bucket_tile(const SumTiles& job, const Tile& tile, i64 buckets, Sums* sums) {
  SumTiles of_one_unit = job;
  of_one_unit.units.size = nullptr;
  const i64 origin = job.units.origin(0);
  alignas(64) std::array<Sums, RowBlock::kRows> terms;
  alignas(64) std::array<u64, RowBlock::kRows> keys;
  for (i64 first = tile.entries.begin; first < tile.entries.end; first += RowBlock::kRows) {
    const i64 size = min(RowBlock::kRows, tile.entries.end - first);
    const RowBlock block(of_one_unit, tile, {first, first + size});
    with_kind(job.terms.kind, [&](auto kind) {
      for (i64 place = 0; place < size; ++place)
        terms[place] = block.weighted_terms<decltype(kind)::value>(place);
    });
    if (job.units.size != nullptr) {
      for (i64 place = 0; place < size; ++place)
        add_share({job.units_at(first + place), terms[place]}, buckets, sums);
      continue;
    }
    // Hashing in a loop of its own vectorises.
    for (i64 place = 0; place < size; ++place)
      keys[place] = job.units.key_of(job.row_at(first + place), origin);
    for (i64 place = 0; place < size; ++place) keys[place] = bucket_of(keys[place], buckets);
    BM_UNROLL for (i64 place = 0; place < size; ++place) sums[keys[place]] =
        sums[keys[place]] + terms[place];
  }
}

}  // namespace bulkmetrics::kernels
