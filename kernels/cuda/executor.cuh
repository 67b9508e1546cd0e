// The primitives of stages/executor.hpp on one CUDA stream.
#pragma once

#include <bit>
#include <numeric>
#include <vector>

#include "cuda/algorithms.cuh"
#include "cuda/context.cuh"
#include "cuda/error.cuh"
#include "cuda/kernels.cuh"

namespace bulkmetrics::kernels {

class CudaExecutor {
 public:
  CudaExecutor(int device, std::optional<void*> stream) : context_(device, stream) {}

  Memory& memory() { return context_; }
  void enter() { context_.enter(); }
  void release_scratch() { context_.release_scratch(); }
  i64 free_bytes() const { return context_.free_bytes(); }
  void limit(i64 bytes) { tally_budget_ = lesser(kTallyBudget, tallies_within(bytes)); }
  i64 tally_budget() const { return tally_budget_; }

  void leave() noexcept {
    limit(kNoLimit);
    table_entries_ = {};
    tables_ = {};
    context_.leave();
  }

  /// The same on every card that has room for the tallies, so that floating-point sums are too.
  i64 tile_size(i64 entries, i64 lanes) const {
    const i64 size = entries * threads_per_tile(lanes) / kSweepThreads;
    const i64 bounded = lanes == 1 ? clamped<i64>(size * 4, 64, 512) : greater<i64>(size, 128);
    const i64 least = least_tile_size(entries, lanes, tally_budget_);
    return divide_up(greater(bounded, least), kMarksPerWord) * kMarksPerWord;
  }

  void attach_tables(Draw& draw) {
    if (tables_.data() == nullptr) {
      table_entries_ = {context_, poisson_tables().entries};
      tables_ = {context_, poisson_tables().tables};
    }
    draw.entries = table_entries_.data();
    draw.tables = tables_.data();
  }

  template <class F>
  void for_each(i64 size, const F& f, i64 /*cost*/ = 1) {
    launch(for_each_kernel<F>, lesser(divide_up(size, kBlock), 4 * resident_blocks()), kBlock, size,
           f);
  }

  template <class T, class F>
  T reduce(i64 size, const F& f) {
    const Array<T> totals(context_, streaming_blocks(size));
    launch(reduce_kernel<T, F>, totals.size(), kBlock, size, f, totals.data());
    const std::vector<T> fetched = totals.to_host();
    return std::accumulate(fetched.begin(), fetched.end(), T{});
  }

  template <class Op>
  void scan(const Array<i64>& values, Op op) {
    exclusive_scan(context_, values, op);
  }

  template <class F>
  Array<i64> histogram(i64 rows, i64 columns, i64 bins, const F& f) {
    Array<i64> totals(context_, bins);
    BM_CUDA(cudaMemsetAsync(totals.data(), 0, bins * sizeof(i64), context_.stream()));
    launch(histogram_kernel<F>, streaming_blocks(rows * columns), kBlock, rows * columns, columns,
           bins, f, totals.data());
    return totals;
  }

  template <class Key, class F>
  Array<Key> sort(i64 size, int low_bit, int high_bit, const F& f) {
    Array<Key> keys(context_, size);
    launch(encode_kernel<Key, F>, divide_up(size, kBlock * kUnroll), kBlock, size, f, keys.data());
    return radix_sort(context_, std::move(keys), low_bit, high_bit);
  }

  template <class F>
  Array<MarkWord> pack_marks(i64 size, const F& f) {
    Array<MarkWord> marks(context_, words_for(size));
    launch(marks_kernel<F>, divide_up(size, kBlock * kUnroll), kBlock, size, f, marks.data());
    return marks;
  }

  template <class F>
  void for_each_tile(const Tiles& tiles, const Draw& draw, const F& f) {
    if (draw.kind != DrawKind::Observed) return for_each_resampled_tile(tiles, draw, f);
    launch(point_kernel<F>, divide_up(tiles.count, kSweepBlock), kSweepBlock, tiles, f);
  }

  template <class F>
  void for_each_resampled_tile(const Tiles& tiles, const Draw& draw, const F& f) {
    const int threads = threads_per_tile(draw.lanes);
    const bool single = draw.kind == DrawKind::Poisson && draw.single_units;
    launch(single ? resample_kernel<SingleDraws, F> : resample_kernel<AnyDraws, F>,
           divide_up(tiles.count * threads, kSweepBlock), kSweepBlock, tiles, draw, threads, f);
  }

  template <class F, class T>
  void sum_tiles(const Tiles& tiles, const F& f, T* sums) {
    launch(sum_kernel<T, F>, divide_up(tiles.count * kWarp, kBlock), kBlock, tiles, f, sums);
  }

 private:
  static constexpr i64 kTallyBudget = i64{1} << 24;
  /// About ten waves of an H100, which keeps the last, partly filled wave a small share.
  static constexpr i64 kSweepThreads = i64{1} << 20;

  /// Whole warps, or a divisor of one, so that no warp straddles tiles needlessly.
  static int threads_per_tile(i64 lanes) {
    const auto threads = static_cast<unsigned>(divide_up(lanes, ScalarSource::kLanes));
    return static_cast<int>(threads < kWarp ? std::bit_ceil(threads)
                                            : divide_up(threads, kWarp) * kWarp);
  }

  i64 resident_blocks() const { return i64{context_.multiprocessors()} * (2048 / kBlock); }

  i64 streaming_blocks(i64 size) const {
    return lesser(divide_up(size, kBlock * kUnroll), resident_blocks());
  }

  template <class Kernel, class... Arguments>
  void launch(Kernel kernel, i64 blocks, int threads, const Arguments&... arguments) {
    if (blocks == 0) return;
    kernel<<<static_cast<unsigned>(blocks), threads, 0, context_.stream()>>>(arguments...);
    BM_CUDA(cudaGetLastError());
  }

  CudaContext context_;
  Array<u32> table_entries_;
  Array<AliasTable> tables_;
  i64 tally_budget_ = kTallyBudget;
};

}  // namespace bulkmetrics::kernels
