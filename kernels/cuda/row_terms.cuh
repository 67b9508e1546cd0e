// The terms of the few rows that a thread takes at once. Looking at each column's type once for all
// of them saves most instructions, and lets their loads overlap.
#pragma once

#include <cub/warp/warp_reduce.cuh>
#include "kernels/cuda/kernels.cuh"
#include "kernels/stages/sums.hpp"

namespace bulkmetrics::kernels {

/// Entries a `step` apart. Those past the end of the tile repeat its last.
struct EntryGroup {
  i64 entries[kUnroll];

  __device__ EntryGroup(const Tile& tile, i64 first, int step) {
    BM_FOR_LANES(item, kUnroll) entries[item] = min(first + item * step, tile.entries.end - 1);
  }
};

class RowGroup {
 public:
  __device__ RowGroup(const SumTiles& job, const EntryGroup& group) : job_(job) {
    BM_FOR_LANES(item, kUnroll) rows_[item] = group.entries[item];
    if (job.rows != nullptr) {
      BM_FOR_LANES(item, kUnroll) rows_[item] = job.rows[rows_[item]];
    }
  }

  /// Each share has the terms of one unit.
  __device__ void find_shares(const Tile& tile, Share* shares) const {
    const Terms& terms = job_.terms;
    double x[kUnroll] = {};
    double y[kUnroll] = {};
    double positive[kUnroll] = {};
    double centre[kUnroll] = {};
    read(terms.a, tile.column, x);
    read(terms.b, tile.column, y);
    if (terms.label != nullptr) {
      BM_FOR_LANES(item, kUnroll)
      positive[item] = terms.label[rows_[item] * terms.columns + tile.column];
    }
    find_units(shares);
    BM_FOR_LANES(item, kUnroll) shares[item].cell = 0;
    if (job_.cells.rows > 0 && job_.cells.size() > 1) {
      BM_FOR_LANES(item, kUnroll) shares[item].cell = job_.cells(rows_[item]);
    }
    if (terms.centres != nullptr) {
      BM_FOR_LANES(item, kUnroll)
      centre[item] = terms.centres[job_.first_segment + tile.segment + shares[item].cell];
    }
    with_kind(terms.kind, [&](auto kind) {
      BM_FOR_LANES(item, kUnroll)
      shares[item].each = terms.of(decltype(kind)::value, terms.logits, x[item], y[item],
                                   positive[item], centre[item]);
    });
    if (job_.units.weight == nullptr && terms.known == nullptr) return;
    BM_FOR_LANES(item, kUnroll) {
      const double weight =
          terms.is_masked(rows_[item], tile.column) ? 0 : job_.units.weight_of(rows_[item]);
      shares[item].each = shares[item].each.times(weight);
    }
  }

 private:
  __device__ void find_units(Share* shares) const {
    const Units& units = job_.units;
    if (units.key == nullptr && units.have_own_keys()) {
      BM_FOR_LANES(item, kUnroll)
      shares[item].units = {static_cast<u64>(rows_[item] + units.before), 1};
    } else {
      BM_FOR_LANES(item, kUnroll) shares[item].units = units.run(rows_[item], units.origin(0));
    }
  }

  __device__ void read(const View& view, i64 column, double* numbers) const {
    if (view.data == nullptr) return;
    const std::byte* first = view.address(0, column);
    const auto read_as = [&](auto type) {
      BM_FOR_LANES(item, kUnroll)
      numbers[item] =
          *reinterpret_cast<const decltype(type)*>(first + rows_[item] * view.row_stride);
    };
    if (view.type == DataType::Float32) return read_as(float{});
    if (view.type == DataType::Float64) return read_as(double{});
    BM_FOR_LANES(item, kUnroll) numbers[item] = view.number(rows_[item], column);
  }

  const SumTiles& job_;
  i64 rows_[kUnroll];
};

template <class F>
__device__ void find_shares(const F& f, const Tile& tile, const EntryGroup& group, Share* shares) {
  BM_FOR_LANES(item, kUnroll) shares[item] = f.share(tile, group.entries[item]);
}

__device__ inline void find_shares(const SumTiles& job, const Tile& tile, const EntryGroup& group,
                                   Share* shares) {
  RowGroup(job, group).find_shares(tile, shares);
}

/// A lane's share of the sum of a tile.
template <class T, class F>
__device__ T sum_of_lane(const F& f, const Tile& tile, T sum) {
  for (i64 entry = tile.entries.begin + WarpTeam::member(); entry < tile.entries.end;
       entry += kWarp)
    sum = sum + f(tile, entry);
  return sum;
}

__device__ inline Sums sum_of_lane(const SumTiles& job, const Tile& tile, Sums sum) {
  for (i64 first = tile.entries.begin + WarpTeam::member(); first < tile.entries.end;
       first += kUnroll * kWarp) {
    Share shares[kUnroll];
    find_shares(job, tile, {tile, first, kWarp}, shares);
    if (job.units.size != nullptr) {
      BM_FOR_LANES(item, kUnroll)
      shares[item].each = shares[item].each.times(static_cast<double>(shares[item].units.size));
    }
    BM_FOR_LANES(item, kUnroll) {
      if (first + item * kWarp < tile.entries.end) sum = sum + shares[item].each;
    }
  }
  return sum;
}

/// A warp sums a tile, with coalesced loads and in a fixed order.
template <class T, class F>
__global__ void __launch_bounds__(kBlock) sum_kernel(Tiles tiles, F f, T* sums) {
  using WarpReduce = cub::WarpReduce<T>;
  __shared__ typename WarpReduce::TempStorage storage[kBlock / kWarp];
  const i64 index = thread_index() / kWarp;
  if (index >= tiles.count) return;
  const T sum =
      WarpReduce(storage[threadIdx.x / kWarp]).Reduce(sum_of_lane(f, tiles[index], T{}), Plus{});
  if (WarpTeam::member() == 0) sums[index] = sum;
}

}  // namespace bulkmetrics::kernels
