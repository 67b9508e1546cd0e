// The primitives of stages/executor.hpp on threads and SIMD registers. No result depends on the
// number of threads or on the instruction set.
#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "kernels/common/draws.hpp"
#include "kernels/common/marks.hpp"
#include "kernels/cpu/byte_histogram.hpp"
#include "kernels/cpu/host_memory.hpp"
#include "kernels/cpu/isa.hpp"
#include "kernels/cpu/loss_tables.hpp"
#include "kernels/cpu/partition.hpp"
#include "kernels/cpu/product.hpp"
#include "kernels/cpu/sort.hpp"
#include "kernels/cpu/source.hpp"
#include "kernels/cpu/sum_tile.hpp"
#include "kernels/cpu/workers.hpp"
#include "kernels/stages/tiles.hpp"

namespace bulkmetrics::kernels {

class CpuExecutor {
 public:
  static constexpr bool kHasWarps = false;
  static constexpr double kWalkOverProduct = 4;

  explicit CpuExecutor(Workers& workers) : workers_(workers) {}

  Memory& memory() { return memory_; }
  void release_scratch() { memory_.keep_at_most(0); }
  static i64 free_bytes() { return free_host_bytes(); }
  std::vector<DrawnCounts>& drawn_counts() { return drawn_counts_; }
  i64 tally_budget() const { return tally_budget_; }
  i64 lanes_at_once(const Tiles& tiles) const { return lanes_within(tally_budget_, tiles.count); }
  static void begin_stage(const char* /*name*/) {}
  static void end_stage() {}

  void leave() noexcept {
    drawn_counts_.clear();
    memory_.keep_at_most(kKeptBytes);
    limit(kNoLimit);
  }

  void limit(i64 bytes) {
    memory_.limit(bytes);
    tally_budget_ = min(kTallyBudget, tallies_within(bytes));
  }

  /// Resampled sweeps also run in parallel over blocks of lanes, so few tiles are enough. The
  /// largest still takes a fraction of a second, since a job can be cancelled only between tiles.
  i64 tile_size(i64 entries, i64 lanes) const {
    return max(lanes == 1 ? kGrain / 2 : clamped<i64>(entries / 48, 2048, i64{1} << 20),
               least_tile_size(entries, lanes, tally_budget_));
  }

  /// Clearing and merging a table should cost little beside filling it.
  static i64 entries_per_table(i64 /*entries*/, i64 slots) { return max(16 * slots, kGrain); }

  static void attach_tables(Draw& draw) {
    draw.entries = poisson_tables().entries.data();
    draw.tables = poisson_tables().tables.data();
  }

  template <class F>
  void for_each(i64 size, const F& f, i64 cost = 1) {
    workers_.run_ranges(size, divide_up(kGrain, cost), [&](Range range, int /*worker*/) {
      const F local = f;  // A copy that stores cannot alias, so its fields stay in registers.
      for (i64 index = range.begin; index < range.end; ++index) local(index);
    });
  }

  template <class F>
  void for_each_vectorised(i64 size, const F& f) {
    run_vectorised_ranges(size, kGrain, [&](Range range, int /*worker*/) {
      const F local = f;
      for (i64 index = range.begin; index < range.end; ++index) local(index);
    });
  }

  template <class F>
  void for_each_pair(i64 rows, i64 columns, const F& f, i64 cost = 1) {
    workers_.run_ranges(rows * columns, divide_up(kGrain, cost), [&](Range range, int /*worker*/) {
      const F local = f;
      for (i64 row = range.begin / columns; row * columns < range.end; ++row) {
        const i64 end = min(range.end - row * columns, columns);
        for (i64 column = max<i64>(range.begin - row * columns, 0); column < end; ++column)
          local(row, column);
      }
    });
  }

  template <class F>
  void for_each_team(i64 size, const F& f, i64 cost) {
    run_vectorised_ranges(size, divide_up(kGrain, cost), [&](Range range, int /*worker*/) {
      for (i64 index = range.begin; index < range.end; ++index) f(index, SoloTeam{});
    });
  }

  template <class T, class F>
  T reduce(i64 size, const F& f) {
    std::vector<T> totals(workers_.size());
    run_vectorised_ranges(size, kGrain, [&, f](Range range, int worker) {
      T total = totals[worker];
      for (i64 index = range.begin; index < range.end; ++index) total = total + f(index);
      totals[worker] = total;
    });
    return std::accumulate(totals.begin(), totals.end(), T{});
  }

  template <class Op>
  void scan(const Array<i64>& array, Op op) {
    i64* values = array.data();
    std::vector<i64> starts(divide_up(array.size(), kGrain));
    workers_.run_ranges(array.size(), kGrain, [&](Range range, int /*worker*/) {
      starts[range.begin / kGrain] =
          std::accumulate(values + range.begin, values + range.end, i64{0}, op);
    });
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), i64{0}, op);
    workers_.run_ranges(array.size(), kGrain, [&](Range range, int /*worker*/) {
      std::exclusive_scan(values + range.begin, values + range.end, values + range.begin,
                          starts[range.begin / kGrain], op);
    });
  }

  template <class F>
  Array<i64> histogram(i64 rows, i64 columns, i64 bins, const F& f) {
    // Each part has its own bins, as long as merging them costs less than filling them.
    const i64 parts = clamped<i64>(rows * columns / (bins + kGrain), 1, workers_.size());
    Array<i64> totals(memory_, bins);
    const Array<i64> others(memory_, (parts - 1) * bins);
    workers_.run(parts, [&](i64 part, int /*worker*/) {
      i64* own = part == 0 ? totals.data() : others.data() + (part - 1) * bins;
      std::fill_n(own, bins, 0);
      const Range range{rows * part / parts, rows * (part + 1) / parts};
      run_vectorised(isa_, [=] {
        const F local = f;
        // Bins are found a batch ahead of being counted. A store whose address is still being
        // worked out would hold up the loads after it.
        std::array<decltype(local(0, 0)), kBatch> started;
        std::array<Increment, kBatch> batch;
        const auto count = [&](i64 size, const auto& increment_at) {
          for (i64 first = 0; first < size; first += kBatch) {
            const i64 used = min(kBatch, size - first);
            for (i64 index = 0; index < used; ++index) started[index] = increment_at(first + index);
            for (i64 index = 0; index < used; ++index) batch[index] = finish(local, started[index]);
            for (i64 index = 0; index < used; ++index) own[batch[index].bin] += batch[index].amount;
          }
        };
        if (columns == 1)
          return count(range.size(), [&](i64 row) { return local(range.begin + row, 0); });
        // A strip of columns at a time, so that their bins stay in the cache.
        for (i64 top = range.begin; top < range.end; top += kStripRows) {
          for (i64 left = 0; left < columns; left += kBatch) {
            for (i64 row = top; row < min(top + kStripRows, range.end); ++row) {
              count(min(kBatch, columns - left),
                    [&](i64 column) { return local(row, left + column); });
            }
          }
        }
      });
    });
    add_parts(others, totals);
    return totals;
  }

  template <class F>
  Array<i64> count_runs(i64 runs, i64 length, i64 bins, const F& f) {
    // A run is counted in parts with bins of their own, if merging those costs less than filling
    // them.
    const i64 parts = clamped<i64>(length / (bins + kGrain), 1, divide_up(workers_.size(), runs));
    Array<i64> totals(memory_, runs * bins);
    const Array<i64> others(memory_, (parts - 1) * runs * bins);
    run_vectorised_ranges(
        runs * parts, divide_up(kGrain, length + bins), [&](Range tasks, int /*worker*/) {
          const F local = f;
          std::array<u32, kBatch> found;  // See `histogram` for why they come in batches.
          for (i64 task = tasks.begin; task < tasks.end; ++task) {
            const i64 part = task / runs;
            const i64 start = task % runs * length;
            const i64 end = start + length * (part + 1) / parts;
            i64* own =
                part == 0 ? totals.data() + task * bins : others.data() + (task - runs) * bins;
            std::fill_n(own, bins, 0);
            for (i64 first = start + length * part / parts; first < end; first += kBatch) {
              const i64 used = min(kBatch, end - first);
              for (i64 index = 0; index < used; ++index) found[index] = local(first + index);
              for (i64 index = 0; index < used; ++index) ++own[found[index]];
            }
          }
        });
    add_parts(others, totals);
    return totals;
  }

  Array<i64> count_byte_cells(const Cells& cells) {
    return {memory_, kernels::count_byte_cells(workers_, cells)};
  }

  void fill_tables(const LossTables& tables, const TableEntries& entries) {
    kernels::fill_tables(workers_, isa_, tables, entries);
  }

  Array<i64> indices_where(const Array<u8>& flags) {
    return indices_of_ones(workers_, memory_, flags);
  }

  template <class Key, class F>
  Array<Key> sort(i64 size, int low_bit, int high_bit, const F& f) {
    Array<Key> sorted(memory_, size);
    const Fill<Key> fill = [&](Range range, Key* keys) {
      run_vectorised(isa_, [&] {
        const F local = f;
        const i64 begin = range.begin;
        const i64 count = range.size();
        Key* target = keys;
        for (i64 index = 0; index < count; ++index) target[index] = local(begin + index);
      });
    };
    sort_keys(workers_, memory_, size, low_bit, high_bit, fill, sorted.data());
    return sorted;
  }

  template <class F>
  TaggedKeys sort_tagged(i64 size, int bits, const F& f) {
    const Array<u64> words = sort<u64>(size, 8, 8 + bits, [=](i64 index) {
      const TaggedKey tagged = f(index);
      return u64{tagged.key} << 8 | tagged.tag;
    });
    TaggedKeys sorted{{memory_, size}, {memory_, size}};
    const u64* word = words.data();
    u32* keys = sorted.keys.data();
    u8* tags = sorted.tags.data();
    for_each(size, [=](i64 index) {
      keys[index] = static_cast<u32>(word[index] >> 8);
      tags[index] = static_cast<u8>(word[index]);
    });
    return sorted;
  }

  TaggedKeys group_by_tag(const TaggedKeys& tagged, int /*bits*/) {
    return partition_by_tag(workers_, memory_, tagged);
  }

  template <class F>
  Array<MarkWord> pack_marks(i64 size, const F& f) {
    Array<MarkWord> marks(memory_, words_for(size));
    MarkWord* words = marks.data();
    run_vectorised_ranges(size, kGrain, [=](Range range, int /*worker*/) {
      const F local = f;
      for (i64 begin = range.begin; begin < range.end; begin += kMarksPerWord) {
        u32 positive = 0;
        u32 ends_group = 0;
        const auto put = [&](u32 bit, bool is_last) {
          const Mark mark = local(begin + bit, is_last);
          positive |= mark.positive << bit;
          ends_group |= mark.ends_group << bit;
        };
        // The last entry stays out of the loop, which then vectorises.
        const auto count = static_cast<u32>(min<i64>(kMarksPerWord, size - 1 - begin));
        for (u32 bit = 0; bit < count; ++bit) put(bit, false);
        if (count < kMarksPerWord) put(count, true);
        words[word_of(begin)] = {positive, ends_group};
      }
    });
    return marks;
  }

  template <class F>
  void for_each_tile(const Tiles& tiles, const Draw& draw, const F& f) {
    if (draw.kind != DrawKind::Observed) return for_each_resampled_tile(tiles, draw, f);
    walk_tiles<ObservedDraws>(tiles, f);
  }

  template <class Draws, class F>
  void walk_tiles(const Tiles& tiles, const F& f) {
    run_vectorised_ranges(tiles.count, tiles_per_task(tiles, 1), [&](Range range, int /*worker*/) {
      const F local = f;
      for (i64 tile = range.begin; tile < range.end; ++tile) local(tiles[tile], 0, Draws{});
    });
  }

  template <class F>
  void for_each_resampled_tile(const Tiles& tiles, const Draw& draw, const F& f) {
    const i64 blocks = divide_up(draw.lanes, kSourceLanes);
    const SimdSource source{source_functions(isa_), draw.entries};
    const i64 grain = tiles_per_task(tiles, kSourceLanes / 8);
    run_vectorised_ranges(tiles.count * blocks, grain, [&](Range range, int /*worker*/) {
      const F local = f;
      for (i64 task = range.begin; task < range.end; ++task) {
        const i64 first_lane = task % blocks * kSourceLanes;
        local(tiles[task / blocks], first_lane,
              AnyDraws<SimdSource>{source, draw, draw.first + first_lane});
      }
    });
  }

  template <class F, class T>
  void sum_tiles(const Tiles& tiles, const F& f, T* sums) {
    run_vectorised_ranges(tiles.count, tiles_per_task(tiles, 1), [&](Range range, int /*worker*/) {
      const F local = f;
      for (i64 index = range.begin; index < range.end; ++index)
        sums[index] = sum_tile(local, tiles[index]);
    });
  }

  template <class F>
  void bucket_tiles(const Tiles& tiles, const F& f, const BucketTables& tables) {
    run_vectorised_ranges(tiles.count, 1, [&](Range range, int /*worker*/) {
      const F local = f;
      std::fill_n(tables.of_tile(range.begin), tables.slots(), Sums{});
      bucket_tile(local, tiles[range.begin], tables);
    });
  }

  void multiply(const BucketProduct& product) {
    kernels::multiply(workers_, memory_, isa_, product);
  }

 private:
  static constexpr i64 kGrain = i64{1} << 15;  // Rows that are worth a task.
  static constexpr i64 kTallyBudget = i64{1} << 19;
  static constexpr i64 kBatch = 128;
  static constexpr i64 kStripRows = 1024;
  static constexpr i64 kKeptBytes = i64{1} << 30;

  template <class Use>
  void run_vectorised_ranges(i64 size, i64 grain, const Use& use) {
    workers_.run_ranges(size, grain, [&](Range range, int worker) {
      run_vectorised(isa_, [&] { use(range, worker); });
    });
  }

  void add_parts(const Array<i64>& parts, const Array<i64>& totals) {
    const i64 bins = totals.size();
    workers_.run_ranges(
        bins, divide_up(kGrain, 1 + parts.size() / bins), [&](Range range, int /*worker*/) {
          for (const i64* part = parts.data(); part != parts.data() + parts.size(); part += bins) {
            for (i64 bin = range.begin; bin < range.end; ++bin) totals.data()[bin] += part[bin];
          }
        });
  }

  /// `cost` is that of one entry, in rows.
  static i64 tiles_per_task(const Tiles& tiles, i64 cost) {
    const i64 entries = tiles.offsets[tiles.segments / tiles.columns] - tiles.offsets[0];
    return max<i64>(kGrain * tiles.count / max<i64>(entries * tiles.columns * cost, 1), 1);
  }

  Workers& workers_;
  HostMemory memory_;
  Isa isa_ = detect_isa();
  std::vector<DrawnCounts> drawn_counts_;
  i64 tally_budget_ = kTallyBudget;
};

}  // namespace bulkmetrics::kernels
