// The primitives of stages/executor.hpp on one CUDA stream.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include <bit>

#include "kernels/cuda/algorithms.cuh"
#include "kernels/cuda/buckets.cuh"
#include "kernels/cuda/context.hpp"
#include "kernels/cuda/kernels.cuh"
#include "kernels/cuda/launch.cuh"

namespace bulkmetrics::kernels {

class CudaExecutor {
 public:
  static constexpr bool kHasWarps = true;
  static constexpr double kWalkOverProduct = 256;

  CudaExecutor(int device, std::optional<void*> stream, Workers& workers)
      : context_(device, stream, workers) {}

  Memory& memory() { return context_; }
  void release_scratch() { context_.release_scratch(); }
  i64 free_bytes() const { return context_.free_bytes(); }
  void limit(i64 bytes) { tally_budget_ = min(kTallyBudget, tallies_within(bytes)); }
  std::vector<DrawnCounts>& drawn_counts() { return drawn_counts_; }
  i64 tally_budget() const { return tally_budget_; }
  static void begin_stage(const char* name) { nvtxRangePushA(name); }
  static void end_stage() { nvtxRangePop(); }

  void leave() noexcept {
    drawn_counts_.clear();
    limit(kNoLimit);
    table_entries_ = {};
    tables_ = {};
    context_.leave();
  }

  /// The same on every card that has room for the tallies, so that floating-point sums are too.
  i64 tile_size(i64 entries, i64 lanes) const {
    const i64 size = entries * threads_per_tile(min(lanes, lanes_within(kLongestSweep, entries))) /
                     kSweepThreads;
    const i64 bounded = lanes == 1 ? 512 : max<i64>(size, 128);
    const i64 least = least_tile_size(entries, lanes, tally_budget_);
    return divide_up(max(bounded, least), kMarksPerWord) * kMarksPerWord;
  }

  /// Filling a table should take longer than storing it, unless most of the card would then be
  /// idle.
  static i64 entries_per_table(i64 entries, i64 slots) {
    constexpr i64 kTables = 2048;
    constexpr i64 kRound = kBlock * kUnroll;
    return divide_up(max<i64>(min(16 * slots, entries / 32), max(entries / kTables, 2 * kRound)),
                     kRound) *
           kRound;
  }

  i64 lanes_at_once(const Tiles& tiles) const {
    return min(lanes_within(tally_budget_, tiles.count),
               lanes_within(kLongestSweep, tiles.count * tiles.size));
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
    launch(context_, for_each_kernel<F>, min(divide_up(size, kBlock), 4 * resident_blocks()),
           kBlock, size, f);
  }

  template <class F>
  void for_each_vectorised(i64 size, const F& f) {
    for_each(size, f);
  }

  template <class F>
  void for_each_pair(i64 rows, i64 columns, const F& f, i64 /*cost*/ = 1) {
    for_each(rows * columns, AtPair<F>{columns, f});
  }

  template <class F>
  void for_each_team(i64 size, const F& f, i64 /*cost*/) {
    launch(context_, team_kernel<F>, divide_up(size * kWarp, kBlock), kBlock, size, f);
  }

  template <class T, class F>
  T reduce(i64 size, const F& f) {
    const i64 blocks = streaming_blocks(size, kBlock * kUnroll);
    const Array<T> totals(context_, blocks + 1);
    launch(context_, reduce_kernel<T, F>, blocks, kBlock, size, f, totals.data());
    launch(context_, reduce_kernel<T, ElementOf<T>>, 1, kBlock, blocks, ElementOf<T>{totals.data()},
           totals.data() + blocks);
    return totals.fetch(blocks);
  }

  template <class Op>
  void scan(const Array<i64>& values, Op op) {
    exclusive_scan(context_, values, op);
  }

  template <class F>
  Array<i64> histogram(i64 rows, i64 columns, i64 bins, const F& f) {
    const i64 size = rows * columns;
    Array<i64> totals = context_.zeros(bins);
    if (bins <= kSharedBins) {
      // A block should have many more entries than it has bins to hand in.
      launch(context_, shared_histogram_kernel<F>,
             streaming_blocks(size, kBlock * kUnroll + 16 * bins), kBlock, size, columns,
             static_cast<int>(bins), f, totals.data());
    } else {
      launch(context_, global_histogram_kernel<F>, streaming_blocks(size, kBlock * kUnroll), kBlock,
             size, columns, f, totals.data());
    }
    return totals;
  }

  template <class F>
  Array<i64> count_runs(i64 runs, i64 length, i64 bins, const F& f) {
    const i64 size = runs * length;
    const i64 bytes = bins * i64{sizeof(u32)};
    Array<i64> totals = context_.zeros(runs * bins);
    if (bytes > context_.shared_bytes() || length < bins) {
      // A single run needs no division.
      launch(context_, global_histogram_kernel<InRun<F>>, streaming_blocks(size, kBlock * kUnroll),
             kBlock, size, runs == 1 ? 1 : length,
             InRun<F>{runs == 1 ? 1 : length, runs == 1 ? 0 : bins, f}, totals.data());
      return totals;
    }
    // A block should have many more entries than it has bins to hand in.
    constexpr i64 kRound = 2 * kUnroll * kCountBlock;
    const i64 stretch =
        divide_up(clamped<i64>(size / resident_blocks(), 16 * bins, 1 << 30), kRound) * kRound;
    launch_with_shared(context_, count_kernel<F>, runs * divide_up(length, stretch), kCountBlock,
                       bytes, length, stretch, static_cast<int>(bins), f, totals.data());
    return totals;
  }

  Array<i64> count_byte_cells(const Cells& cells) {
    return kernels::count_byte_cells(context_, cells);
  }
  void fill_tables(const LossTables& tables, const TableEntries& entries) {
    kernels::fill_tables(context_, tables, entries);
  }
  Array<i64> indices_where(const Array<u8>& flags) { return indices_of_ones(context_, flags); }

  template <class Key, class F>
  Array<Key> sort(i64 size, int low_bit, int high_bit, const F& f) {
    Array<Key> keys(context_, size);
    encode<Key>(size, f, keys.data());
    return radix_sort(context_, std::move(keys), low_bit, high_bit);
  }

  template <class F>
  TaggedKeys sort_tagged(i64 size, int bits, const F& f) {
    TaggedKeys tagged{{context_, size}, {context_, size}};
    encode<TaggedKey>(size, f, TaggedTarget{tagged.keys.data(), tagged.tags.data()});
    return sort_by_key(context_, std::move(tagged), bits);
  }

  TaggedKeys group_by_tag(const TaggedKeys& tagged, int bits) {
    return sort_by_tag(context_, tagged, bits);
  }

  template <class F>
  Array<MarkWord> pack_marks(i64 size, const F& f) {
    Array<MarkWord> marks(context_, words_for(size));
    launch(context_, marks_kernel<F>, divide_up(size, kBlock * kUnroll), kBlock, size, f,
           marks.data());
    return marks;
  }

  template <class F>
  void for_each_tile(const Tiles& tiles, const Draw& draw, const F& f) {
    if (draw.kind != DrawKind::Observed) return for_each_resampled_tile(tiles, draw, f);
    walk_tiles<ObservedDraws>(tiles, f);
  }

  template <class Draws, class F>
  void walk_tiles(const Tiles& tiles, const F& f) {
    launch(context_, point_kernel<Draws, F>, divide_up(tiles.count, kSweepBlock), kSweepBlock,
           tiles, f);
  }

  template <class F>
  void for_each_resampled_tile(const Tiles& tiles, const Draw& draw, const F& f) {
    const int threads = threads_per_tile(draw.lanes);
    const bool single = draw.kind == DrawKind::Poisson && draw.single_units;
    launch(context_, single ? resample_kernel<SingleDraws, F> : resample_kernel<AnyDraws, F>,
           divide_up(tiles.count * threads, kSweepBlock), kSweepBlock, tiles, draw, threads, f);
    // A job can be cancelled only between launches, so long sweeps must not queue up.
    if (tiles.count * tiles.size * draw.lanes > kLongestSweep / 16) context_.wait();
  }

  template <class F, class T>
  void sum_tiles(const Tiles& tiles, const F& f, T* sums) {
    launch(context_, sum_kernel<T, F>, divide_up(tiles.count * kWarp, kBlock), kBlock, tiles, f,
           sums);
  }

  template <class F>
  void bucket_tiles(const Tiles& tiles, const F& f, const BucketTables& tables) {
    const BlockTable table(tables, context_.shared_bytes());
    launch_with_shared(context_, bucket_kernel<F>, tiles.count * table.parts, kBlock, table.bytes(),
                       tiles, f, tables, table);
  }

  template <class Product = BucketProduct>
  void multiply(const Product& product) {
    const i64 blocks =
        divide_up(product.cells, kCellsInBlock) * divide_up(product.lanes, kLanesInBlock);
    // A few cells would leave most of the card idle, so more blocks then share their buckets.
    const auto shares =
        static_cast<int>(clamped<i64>(min(128 / blocks, product.buckets / 128), 1, 16));
    const i64 warps = shares > 1 ? kMostProductWarps / 2 : product.buckets / 128;
    const i64 size = product.cells * product.lanes;
    const Array<Sums> of_share = shares > 1 ? Array<Sums>(context_, shares * size) : Array<Sums>();
    Product shared = product;
    if (shares > 1) shared.products = of_share.data();
    launch(context_, product_kernel<Product>, blocks * shares,
           kWarp * static_cast<int>(clamped<i64>(warps, 1, kMostProductWarps)), shared, shares);
    if (shares > 1) for_each(size, AddShares{of_share.data(), shares, size, product.products});
  }

 private:
  static constexpr i64 kTallyBudget = i64{1} << 24;
  /// About ten waves of an H100, which keeps the last, partly filled wave a small share.
  static constexpr i64 kSweepThreads = i64{1} << 20;

  /// Entries x resamples in one launch. The per-row AUC sweep takes a quarter of a second for these
  /// on an H100.
  static constexpr i64 kLongestSweep = i64{1} << 38;

  /// Whole warps, or a divisor of one, so that no warp straddles tiles needlessly.
  static int threads_per_tile(i64 lanes) {
    const auto threads = static_cast<unsigned>(divide_up(lanes, ScalarSource::kLanes));
    return static_cast<int>(threads < kWarp ? std::bit_ceil(threads)
                                            : divide_up(threads, kWarp) * kWarp);
  }

  i64 resident_blocks() const { return i64{context_.multiprocessors()} * (2048 / kBlock); }

  i64 streaming_blocks(i64 size, i64 least_per_block) const {
    return min(divide_up(size, least_per_block), resident_blocks());
  }

  template <class T, class F, class Target>
  void encode(i64 size, const F& f, Target target) {
    launch(context_, encode_kernel<T, Target, F>, divide_up(size, kBlock * kUnroll), kBlock, size,
           f, target);
  }

  CudaContext context_;
  Array<u32> table_entries_;
  Array<AliasTable> tables_;
  std::vector<DrawnCounts> drawn_counts_;
  i64 tally_budget_ = kTallyBudget;
};

}  // namespace bulkmetrics::kernels
