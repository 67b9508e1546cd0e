// The CPU's sums of one tile of observed rows: in all, and by bucket.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/stages/compute.hpp"
#include "kernels/stages/sums.hpp"

namespace bulkmetrics::kernels {

template <class F>
auto sum_tile(const F& f, const Tile& tile) {
  decltype(f(tile, 0)) sum{};
  for (i64 entry = tile.entries.begin; entry < tile.entries.end; ++entry)
    sum = sum + f(tile, entry);
  return sum;
}

template <class F>
void bucket_tile(const F& f, const Tile& tile, BucketTables tables) {
  Sums* table = tables.of_tile(tile.index);
  for (i64 entry = tile.entries.begin; entry < tile.entries.end; ++entry)
    tables.add(f.share(tile, entry), table);
}

/// The numbers of a block of rows, as doubles. Looking at each column's type and at the kind of
/// terms once a block, not once a row, leaves loops that vectorise.
class RowBlock {
 public:
  static constexpr i64 kRows = 256;
  using Numbers = std::array<double, kRows>;
  using WeightedTerms = std::array<Numbers, kTerms>;

  /// With `counts_units`, a row's amount is that of all its units, and otherwise that of one.
  RowBlock(const SumTiles& job, const Tile& tile, bool counts_units)
      : job_(job), column_(tile.column), size_(counts_units ? job.units.size : nullptr) {
    const i64 used = min(kRows, tile.entries.size());
    for (Numbers* numbers : {&x_, &y_, &positive_}) std::fill_n(numbers->begin(), used, 0.0);
    std::fill_n(amount_.begin(), used, 1.0);
    std::fill_n(centre_.begin(), used, job.terms.centre_of(job.first_segment + tile.segment));
    std::fill_n(cell_.begin(), used, 0);
  }

  void load(Range entries) {
    entries_ = entries;
    const Terms& terms = job_.terms;
    read(terms.a, column_, x_);
    read(terms.b, column_, y_);
    if (job_.programs != nullptr) run_programs();
    read(view_of(terms.label, 0, terms.columns), column_, positive_);
    read(view_of(job_.units.weight, 0), 0, amount_);
    if (job_.rows == nullptr && job_.units.key != nullptr) read_ahead(job_.units.key);
    if (job_.rows == nullptr && job_.units.bucket != nullptr) read_ahead(job_.units.bucket);
    if (job_.cells.size() > 1) find_cells();
    if (size_ == nullptr && terms.known == nullptr) return;
    for (i64 place = 0; place < entries.size(); ++place) {
      const i64 row = job_.row_at(entries.begin + place);
      draw_amounts({.size = size_, .weight = job_.units.weight}, row, 0, ObservedDraws{},
                   &amount_[place]);
      if (terms.is_masked(row, column_)) amount_[place] = 0;
    }
  }

  i32 cell(i64 place) const { return cell_[place]; }

  /// The loaded rows' terms times their amounts, at [term][place].
  const WeightedTerms& weigh() {
    with_kind(job_.terms.kind, [&](auto kind) {
      constexpr TermKind kKind = decltype(kind)::value;
      if constexpr (kKind == TermKind::Probability || kKind == TermKind::Calibration) {
        if (job_.terms.logits) return weigh_as<kKind, true>();
      }
      weigh_as<kKind, false>();
    });
    return weighted_;
  }

 private:
  template <TermKind kKind, bool kLogits>
  void weigh_as() {
    const Terms terms = job_.terms;
    const i64 size = entries_.size();
    for (i64 place = 0; place < size; ++place) {
      const Sums own =
          terms.of(kKind, kLogits, x_[place], y_[place], positive_[place], centre_[place]);
      const Sums share = own.times(amount_[place]);
      BM_UNROLL for (int term = 0; term < kTerms; ++term) weighted_[term][place] = share.of[term];
    }
  }

  void run_programs() {
    for (Numbers* numbers = &x_; const RowProgram& each : *job_.programs) {
      for (const View& input : each.inputs) {
        for (i64 byte = 0; input.is_dense() && byte < kRows * input.row_stride; byte += 64)
          prefetch(input.address(entries_.end, 0) + byte);
      }
      RunProgram<1, kRows>{each.program.data(), std::ssize(each.program), each.inputs.data(),
                           entries_, numbers->data()}
          .run(entries_.begin);
      numbers = &y_;
    }
  }

  /// Rows with several cells are in their own order.
  void find_cells() {
    const Cells& cells = job_.cells;
    const i64 size = entries_.size();
    if (cells.slice != nullptr) {
      read_ahead(cells.slice);
      std::copy_n(cells.slice + entries_.begin, size, cell_.begin());
    } else {
      std::fill_n(cell_.begin(), size, 0);
    }
    refine_cells(cells.outer, static_cast<i32>(cells.outer_cells));
    refine_cells(cells.inner, static_cast<i32>(cells.inner_cells));
    if (const double* centres = job_.terms.centres) {
      for (i64 place = 0; place < size; ++place) centre_[place] = centres[cell_[place]];
    }
  }

  void refine_cells(CodeView codes, i32 count) {
    const Range entries = entries_;
    const auto refine = [&](const auto& code_at) {
      for (i64 place = 0; place < entries.size(); ++place)
        cell_[place] = cell_[place] * count + code_at(entries.begin + place);
    };
    if (codes.view.data == nullptr) return;
    if (codes.is_bytes()) read_ahead(static_cast<const u8*>(codes.view.data));
    if (!codes.is_bytes())
      return refine([&](i64 row) { return static_cast<const i32*>(codes.view.data)[row]; });
    if (codes.table != nullptr) return refine(codes);
    refine([&](i64 row) { return static_cast<const u8*>(codes.view.data)[row]; });
  }

  /// Fetches the next block of a column while this one is worked on.
  template <class T>
  void read_ahead(const T* column) const {
    constexpr i64 kInLine = 64 / sizeof(T);
    for (i64 place = 0; place < kRows; place += kInLine) prefetch(column + entries_.end + place);
  }

  void read(const View& view, i64 column, Numbers& numbers) const {
    if (view.data == nullptr) return;
    const i64 size = entries_.size();
    const auto copy_from = [&]<class T>(T /*type*/) {
      const auto* cells = reinterpret_cast<const T*>(view.address(0, column));
      const i64 stride = view.row_stride / static_cast<i64>(sizeof(T));
      if (job_.rows == nullptr && stride == 1) {
        read_ahead(cells);
        std::copy_n(cells + entries_.begin, size, numbers.begin());
        return;
      }
      for (i64 place = 0; place < size; ++place)
        numbers[place] = static_cast<double>(cells[job_.row_at(entries_.begin + place) * stride]);
    };
    if (view.type == DataType::Float32) {
      copy_from(float{});
    } else if (view.type == DataType::Float64) {
      copy_from(double{});
    } else if (view.type == DataType::UInt8 || view.type == DataType::Bool) {
      copy_from(u8{});
    } else if (view.type == DataType::Int32) {
      copy_from(i32{});
    } else if (view.type == DataType::Int64) {
      copy_from(i64{});
    } else {
      for (i64 place = 0; place < size; ++place)
        numbers[place] = view.number(job_.row_at(entries_.begin + place), column);
    }
  }

  const SumTiles& job_;
  i64 column_;
  const i64* size_;
  Range entries_;
  alignas(64) std::array<i32, kRows> cell_;
  alignas(64) Numbers centre_;
  alignas(64) Numbers x_;
  alignas(64) Numbers y_;
  alignas(64) Numbers positive_;
  alignas(64) Numbers amount_;
  alignas(64) WeightedTerms weighted_;
};

inline Sums sum_tile(const SumTiles& job, const Tile& tile) {
  constexpr i64 kSums = 8;  // Independent ones, as many as the widest register holds.
  std::array<std::array<double, kSums>, kTerms> partial{};
  RowBlock block(job, tile, true);
  for (i64 first = tile.entries.begin; first < tile.entries.end; first += RowBlock::kRows) {
    const i64 size = min(RowBlock::kRows, tile.entries.end - first);
    block.load({first, first + size});
    const RowBlock::WeightedTerms& terms = block.weigh();
    const auto add = [&](i64 place, i64 lane) {
      BM_UNROLL for (int term = 0; term < kTerms; ++term) partial[term][lane] += terms[term][place];
    };
    i64 place = 0;
    for (; place + kSums <= size; place += kSums) {
      _Pragma("GCC unroll 1") for (i64 lane = 0; lane < kSums; ++lane) add(place + lane, lane);
    }
    for (i64 lane = 0; place + lane < size; ++lane) add(place + lane, lane);
  }
  Sums sums;
  for (int term = 0; term < kTerms; ++term) {
    for (const double sum : partial[term]) sums.of[term] += sum;
  }
  return sums;
}

/// The buckets of some entries of one unit each. Hashing in a loop of its own vectorises.
inline void find_buckets(const SumTiles& job, Range entries, Buckets buckets, u32* found) {
  const Units units = job.units;

  const auto each = [&](const auto& bucket_at) {
    for (i64 place = 0; place < entries.size(); ++place)
      found[place] = bucket_at(entries.begin + place);
  };
  if (buckets.size == 1) return each([](i64 /*entry*/) { return u32{0}; });
  if (units.bucket != nullptr && job.rows == nullptr)
    return each([&](i64 entry) { return units.bucket[entry]; });
  if (job.rows != nullptr || !buckets.are_hashed)
    return each([&](i64 entry) { return buckets.of(job.units_at(entry).key); });
  const Buckets hashed{buckets.size};
  if (units.key != nullptr)
    return each([&](i64 entry) { return hashed.of(units.key[entry] + units.before); });
  each([&](i64 entry) { return hashed.of(entry + units.before); });
}

inline void bucket_tile(const SumTiles& job, const Tile& tile, BucketTables tables) {
  const bool splits_units = job.units.size != nullptr && tables.buckets.size > 1;
  const auto buckets = static_cast<u32>(tables.buckets.size);
  Sums* table = tables.of_tile(tile.index);
  if (tables.slots() == 1) {  // Adding each row to one place in memory would wait for the last.
    *table = sum_tile(job, tile);
    return;
  }
  RowBlock block(job, tile, !splits_units);
  alignas(64) std::array<Sums, RowBlock::kRows> terms;
  alignas(64) std::array<u32, RowBlock::kRows> slots;
  for (i64 first = tile.entries.begin; first < tile.entries.end; first += RowBlock::kRows) {
    const i64 size = min(RowBlock::kRows, tile.entries.end - first);
    block.load({first, first + size});
    const RowBlock::WeightedTerms& weighted = block.weigh();
    for (i64 place = 0; place < size; ++place) {
      BM_UNROLL for (int term = 0; term < kTerms; ++term) terms[place].of[term] =
          weighted[term][place];
    }
    if (splits_units) {
      for (i64 place = 0; place < size; ++place)
        tables.add({job.units_at(first + place), terms[place], block.cell(place)}, table);
      continue;
    }
    find_buckets(job, {first, first + size}, tables.buckets, slots.data());
    for (i64 place = 0; place < size; ++place) slots[place] += block.cell(place) * buckets;
    BM_UNROLL for (i64 place = 0; place < size; ++place) {
      using Terms4 = double __attribute__((vector_size(sizeof(Sums)), may_alias, aligned(8)));
      *reinterpret_cast<Terms4*>(table + slots[place]) += *reinterpret_cast<Terms4*>(&terms[place]);
    }
  }
}

}  // namespace bulkmetrics::kernels
