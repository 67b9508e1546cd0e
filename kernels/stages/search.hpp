// The stages of the search for weak slices.
#pragma once

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

template <class Exec>
Array<Sums> tally_rows(Exec& exec, Terms terms, Range rows) {
  return tabulate<Sums>(exec, rows.size(),
                        [=] BM_LAMBDA(i64 row) { return terms(rows.begin + row, 0, 0); });
}

/// The heads among so many tosses of a coin. Past 128 tosses their law is taken to be normal.
BM_INLINE i64 heads_among(i64 tosses, const std::array<u32, 4>& bits) {
  const i64 used = min<i64>(tosses, 128);
  i64 heads = 0;
  BM_FOR_LANES(word, 4) {
    const i64 own = clamped<i64>(used - 32 * i64{word}, 0, 32);
    heads += count_ones(bits[word] & static_cast<u32>((u64{1} << own) - 1));
  }
  if (used == tosses) return heads;
  const auto all = static_cast<double>(tosses);
  const double surplus = static_cast<double>(heads - 64) * std::sqrt(all / 128);
  return static_cast<i64>(std::rint(all / 2 + surplus));
}

template <class Exec>
HeldOut hold_out(Exec& exec, SearchRows rows, const i64* cluster_keys, u64 seed) {
  const RoundKeys keys(seed);
  HeldOut found{{}, rows.count != nullptr ? Array<i64>(exec.memory(), rows.size) : Array<i64>()};
  i64* counts = found.counts.data();
  found.halves = tabulate<Half>(exec, rows.size, [=] BM_LAMBDA(i64 row) {
    const i64 count = rows.count != nullptr ? rows.count[row] : 1;
    const bool is_whole = rows.cluster != nullptr;
    const auto bits =
        philox(keys, is_whole ? cluster_keys[rows.cluster[row]] : row, 0, kHoldOutStream);
    const i64 held_out = is_whole ? count * heads_among(1, bits) : heads_among(count, bits);
    if (counts != nullptr) counts[row] = held_out;
    return held_out == 0 ? Half::Choosing : held_out == count ? Half::HeldOut : Half::Both;
  });
  return found;
}

/// Tests conditions with nothing but bytes, so that it vectorises.
struct Meets {
  std::array<const u8*, kMaxConditions> bins{};
  Conditions conditions;

  Meets(const SearchRows& rows, const Conditions& conditions) : conditions(conditions) {
    for (int place = 0; place < kMaxConditions; ++place)
      bins[place] = rows.bins + conditions[place].feature * rows.size;
  }

  BM_INLINE u8 operator()(i64 row) const { return one(row, 0) & one(row, 1) & one(row, 2); }

  BM_INLINE u8 one(i64 row, int place) const {
    return static_cast<u8>(bins[place][row] >= conditions[place].first) &
           static_cast<u8>(bins[place][row] <= conditions[place].last);
  }
};

/// Gives 1 for each row of the range that is selected.
template <class Exec>
Array<u8> flag_rows(Exec& exec, const SearchRows& rows, const RowSelection& selection,
                    Range range) {
  const Meets within(rows, selection.within);
  const Half* halves = rows.halves;
  const auto half = static_cast<u8>(selection.half);
  Array<u8> selected = tabulate<u8>(exec, range.size(), [=] BM_LAMBDA(i64 place) {
    const i64 row = range.begin + place;
    return static_cast<u8>(static_cast<u8>((static_cast<u8>(halves[row]) & half) != 0) &
                           within(row));
  });
  u8* flags = selected.data();
  for (const Conditions& conditions : selection.without) {
    const Meets without(rows, conditions);
    exec.for_each(range.size(),
                  [=] BM_LAMBDA(i64 place) { flags[place] &= ~without(range.begin + place); });
  }
  return selected;
}

template <class Exec>
Array<i64> select_rows(Exec& exec, SearchRows rows, const RowSelection& selection) {
  return exec.indices_where(flag_rows(exec, rows, selection, {0, rows.size}));
}

/// Each thread adds up a run of entries, and the runs of a warp interleave, so that its loads are
/// coalesced.
template <class F>
struct MomentsOfRun {
  static constexpr i64 kLength = 64;
  i64 size;
  F f;

  i64 runs() const { return divide_up(size, kLength * kWarp) * kWarp; }

  BM_INLINE LossMoments operator()(i64 run) const {
    const i64 first = run / kWarp * kWarp * kLength + run % kWarp;
    LossMoments sum;
    for (i64 entry = first; entry < min(first + kLength * kWarp, size); entry += kWarp)
      sum = sum + f(entry);
    return sum;
  }
};

struct StoredMoments {
  const LossMoments* values;

  BM_INLINE LossMoments operator()(i64 index) const { return values[index]; }
};

/// Adds f(0) to f(size - 1) in an order that is the same on every back end.
template <class Exec, class F>
LossMoments sum_moments(Exec& exec, i64 size, const F& f) {
  const MomentsOfRun<F> first{size, f};
  Array<LossMoments> sums = tabulate<LossMoments>(exec, first.runs(), first, first.kLength);
  while (sums.size() > kWarp) {
    const MomentsOfRun<StoredMoments> next{sums.size(), {sums.data()}};
    sums = tabulate<LossMoments>(exec, next.runs(), next, next.kLength);
  }
  LossMoments total;
  for (const LossMoments& sum : sums.to_host()) total = total + sum;
  return total;
}

template <class Exec>
LossMoments row_moments(Exec& exec, SearchRows rows, const RowSelection& selection) {
  const Array<u8> selected = flag_rows(exec, rows, selection, {0, rows.size});
  const u8* flags = selected.data();
  const Half half = selection.half;
  return sum_moments(exec, rows.size, [=] BM_LAMBDA(i64 row) {
    // A GPU spares the loss of a row that is not selected, and the CPU a branch.
    const double loss = Exec::kHasWarps && flags[row] == 0 ? kNaN : rows.losses[row];
    if (std::isnan(loss)) return LossMoments{};
    return LossMoments::of(static_cast<double>(flags[row] * rows.times_in(row, half)),
                           rows.weight(row), rows.weight(row) * loss);
  });
}

template <class Exec>
Array<i64> sum_by_cluster(Exec& exec, SearchRows rows, const u8* flags, Half half,
                          FixedPoint scales, bool of_losses) {
  return exec.histogram(rows.size, 1, rows.clusters, [=] BM_LAMBDA(i64 row, i64 /*column*/) {
    const double loss = rows.losses[row];
    if (std::isnan(loss)) return Increment{0, 0};
    const LossSums own =
        scales.sums_of(flags[row] * rows.times_in(row, half), rows.weight(row), loss);
    return Increment{rows.cluster[row], of_losses ? own.loss : own.weight};
  });
}

template <class Exec>
LossMoments cluster_moments(Exec& exec, const SearchRows& rows, const RowSelection& selection,
                            FixedPoint scales) {
  const Array<u8> flags = flag_rows(exec, rows, selection, {0, rows.size});
  const Array<i64> weights =
      sum_by_cluster(exec, rows, flags.data(), selection.half, scales, false);
  const Array<i64> losses = sum_by_cluster(exec, rows, flags.data(), selection.half, scales, true);
  const i64* weight = weights.data();
  const i64* loss = losses.data();
  return sum_moments(exec, rows.clusters, [=] BM_LAMBDA(i64 cluster) {
    return LossMoments::of(weight[cluster] > 0 ? 1 : 0,
                           static_cast<double>(weight[cluster]) / scales.weight,
                           static_cast<double>(loss[cluster]) / scales.loss);
  });
}

template <class Exec>
void shift_losses(Exec& exec, SearchRows rows, const RowSelection& selection, double amount) {
  const Array<u8> selected = flag_rows(exec, rows, selection, {0, rows.size});
  const u8* flags = selected.data();
  double* losses = rows.losses;
  exec.for_each(rows.size, [=] BM_LAMBDA(i64 row) {
    if (!Exec::kHasWarps || flags[row] != 0) losses[row] += flags[row] * amount;
  });
}

template <class Exec>
void add_to_tables(Exec& exec, SearchRows rows, LossTables tables, TableUpdate update) {
  const i64 first = update.rows.begin;
  const Array<i64> selected =
      exec.indices_where(flag_rows(exec, rows, {Half::Choosing, update.within}, update.rows));
  const i64* places = selected.data();
  const i64 size = selected.size();
  const bool is_shift = update.shift.has_value();
  const double shift = update.shift.value_or(0);
  // The rows are gathered once, so that every table then reads them without gaps.
  const i64 stride = divide_up(size, TableEntries::kRun) * TableEntries::kRun;
  const Array<u8> gathered(exec.memory(), rows.features * stride);
  u8* bins = gathered.data();
  const Array<LossSums> sums = tabulate<LossSums>(
      exec, size,
      [=] BM_LAMBDA(i64 entry) {
        const i64 row = first + places[entry];
        const i64 place = Exec::kHasWarps ? TableEntries::place_in_warps(entry) : entry;
        for (i64 feature = 0; feature < rows.features; ++feature)
          bins[feature * stride + place] = rows.bins[feature * rows.size + row];
        if (std::isnan(rows.losses[row])) return LossSums{};
        const i64 times = rows.times_in(row, Half::Choosing);
        const LossSums now = tables.scales.sums_of(times, rows.weight(row), rows.losses[row]);
        return is_shift
                   ? tables.scales.sums_of(times, rows.weight(row), rows.losses[row] + shift) - now
                   : now;
      },
      rows.features);
  const bool is_plain = rows.count == nullptr && rows.weights.data == nullptr;
  exec.fill_tables(tables, {size, stride, bins, sums.data(),
                            is_plain ? tables.scales.sums_of(1, 1, 0).weight : 0});
}

template <class Exec>
void sum_tables_down(Exec& exec, LossTables tables, Range cells) {
  constexpr i64 kCost = 32;
  exec.for_each(
      cells.size(),
      [=] BM_LAMBDA(i64 index) {
        const i64 cell = cells.begin + index;
        const FeatureSet& set = tables.sets[tables.set_of(cell)];
        const FeatureSet& child = tables.sets[set.child];
        const int place = set.place_in_child;
        const LossSums* first =
            tables.cells + child.first_child_of(static_cast<i32>(cell - set.first_cell), place);
        LossSums total;
        for (i64 bin = 0; bin < child.bins[place]; ++bin)
          total = total + first[bin * child.strides[place]];
        tables.cells[cell] = total;
      },
      kCost);
}

template <class Exec>
WorstCell worst_cell(Exec& exec, LossTables tables, SliceBar bar) {
  return exec.template reduce<WorstCell>(tables.all_cells, [=] BM_LAMBDA(i64 cell) {
    const LossSums own = tables.cells[cell];
    if (own.rows < bar.rows) return WorstCell{};
    const Contrast overall = tables.scales.contrast(own, tables.cells[0]);
    // Nearly all cells end here, before their table has to be found.
    if (!(overall.z >= bar.z[1])) return WorstCell{};
    const i64 index = tables.set_of(cell);
    const FeatureSet& set = tables.sets[index];
    double z = overall.z;
    for (int place = 0; place < set.size; ++place) {
      const i64 parent = set.parent_of(static_cast<i32>(cell - set.first_cell), place);
      z = min(z, tables.scales.contrast(own, tables.cells[parent]).z);
    }
    const double least = set.size == 1 ? bar.z[1] : set.size == 2 ? bar.z[2] : bar.z[3];
    return z >= least ? WorstCell{overall.explained, cell, index} : WorstCell{};
  });
}

}  // namespace bulkmetrics::kernels
