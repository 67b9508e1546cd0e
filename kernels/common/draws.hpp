// How much an entry counts in a block of resamples. Schemes, counts, weights and clusters meet
// here, and the sweeps see only amounts.
#pragma once

#include <cmath>
#include <type_traits>

#include "kernels/common/philox.hpp"
#include "kernels/common/poisson.hpp"

namespace bulkmetrics::kernels {

enum class DrawKind : u8 {
  Observed,   // Every row once: the point estimate.
  Poisson,    // Independent Poisson(1) counts.
  Jackknife,  // Resample g leaves out group g of the units.
  Stored,     // Counts with fixed totals, made beforehand for one block of resamples.
  // The last two are not resamples. They make the sums that rows are condensed into.
  Buckets,  // Lane b holds the units of bucket b alone.
  Moments,  // Lane k weighs each row by the kth power of its weight, up to the third.
};

constexpr int kJackknifeGroups = 128;
constexpr int kStoredLanes = 128;
constexpr int kFewLanes = 64;  // A warp then walks four tiles or more.

// Philox streams. Each table that adds to a count takes the next stream after its first.
constexpr u32 kSingleStream = 0;
constexpr u32 kTableStreams = 1;
constexpr u32 kJackknifeStreams = 128;
constexpr u32 kHoldOutStream = 254;
constexpr u32 kShuffleStream = 255;
constexpr u32 kTopUpStream = 256;

/// A run of resamples, and all that a kernel needs to draw them.
struct Draw {
  DrawKind kind = DrawKind::Observed;
  RoundKeys seed{};
  i64 first = 0;  // Number of the first resample; a multiple of 128.
  i64 lanes = 1;
  bool single_units = false;  // No entry stands for more than one unit.
  const u32* entries = nullptr;
  const AliasTable* tables = nullptr;
  const u8* stored = nullptr;  // [unit][kStoredLanes]
};

/// `size` resampling units with consecutive keys, which the metric cannot tell apart.
struct UnitRun {
  u64 key;
  i64 size;
};

/// The units and weight of each entry. A null array takes the default beside it.
struct Units {
  const i64* key = nullptr;        // The entry's own index.
  const i64* size = nullptr;       // 1.
  const double* weight = nullptr;  // 1.
  /// For collapsed entries, in place of key and size: the rows before each entry. The key is
  /// then the rank within the segment, which the data alone decides.
  const i64* rank = nullptr;
  /// The units that come before these, in other blocks or parts of the data. It is added to every
  /// key, or to the ranks of the first segment.
  i64 before = 0;
  /// For weighted rank blocks: a further number of units that every resample counts in full.
  const double* undrawn = nullptr;
  /// In place of a key, for single units that are drawn by bucket.
  const u16* bucket = nullptr;

  BM_INLINE bool are_single() const { return size == nullptr && rank == nullptr; }
  BM_INLINE double weight_of(i64 entry) const { return weight != nullptr ? weight[entry] : 1.0; }
  BM_INLINE bool have_own_keys() const { return are_single() && bucket == nullptr; }

  /// What `run` needs to know about the segment that starts at entry `first`.
  BM_INLINE i64 origin(i64 first) const {
    return rank != nullptr ? rank[first] - (first == 0 ? before : 0) : -before;
  }

  BM_INLINE UnitRun run(i64 entry, i64 origin) const {
    if (bucket != nullptr) return {bucket[entry], 1};
    if (rank != nullptr) {
      return {static_cast<u64>(rank[entry] - origin), rank[entry + 1] - rank[entry]};
    }
    return {key_of(entry, origin), size != nullptr ? size[entry] : 1};
  }

  /// Of an entry that is not collapsed.
  BM_INLINE u64 key_of(i64 entry, i64 origin) const {
    return static_cast<u64>((key != nullptr ? key[entry] : entry) - origin);
  }
};

/// Random bits for the eight resamples that one Philox call covers. The CUDA back end runs one of
/// these a thread; the CPU back end's wider source gives the same counts.
struct ScalarSource {
  static constexpr int kLanes = 8;
  const u32* single_table;

  BM_INLINE void draw_single(const RoundKeys& seed, u64 key, i64 first, u32 stream,
                             i32* counts) const {
    set_singles(philox(seed, key, static_cast<u32>(first / 8), stream), counts);
  }

  BM_INLINE static void add_table(const RoundKeys& seed, u64 key, i64 first, u32 stream,
                                  const u32* entries, u32 mask, i32* counts) {
    BM_FOR_LANES(half, 2) {
      add_outcomes(philox(seed, key, static_cast<u32>(first / 4 + half), stream), entries, mask,
                   counts + std::ptrdiff_t{4} * half);
    }
  }

  /// A run of 1 to 31 units, whose table has the given stream; see `PoissonDraws`. With few
  /// resamples a warp's lanes are at different entries, and here all of them share a Philox call.
  BM_INLINE i64 draw_short(const Draw& draw, UnitRun run, i64 first, u32 stream,
                           i32* counts) const {
    const u32 single = run.size == 1 ? 1 : 0;
    const auto block = static_cast<u32>(first / 4);
    const auto words = philox(draw.seed, run.key, block >> single, stream - single);
    if (single != 0) {
      set_singles(words, counts);
      return 0;
    }
    const AliasTable table = draw.tables[run.size];
    const u32* entries = draw.entries + table.offset;
    BM_FOR_LANES(lane, kLanes) counts[lane] = 0;
    add_outcomes(words, entries, table.mask, counts);
    add_outcomes(philox(draw.seed, run.key, block + 1, stream), entries, table.mask, counts + 4);
    return table.smallest;
  }

  BM_INLINE void set_singles(const std::array<u32, 4>& words, i32* counts) const {
    BM_FOR_LANES(lane, kLanes) {
      const u32 word = lane % 2 == 0 ? words[lane / 2] & 0xffffU : words[lane / 2] >> 16;
      counts[lane] = static_cast<i32>(
          alias_outcome(word, single_table[word % kSingleColumns], kSingleColumns - 1));
    }
  }

  BM_INLINE static void add_outcomes(const std::array<u32, 4>& words, const u32* entries, u32 mask,
                                     i32* counts) {
    BM_FOR_LANES(lane, 4) {
      counts[lane] +=
          static_cast<i32>(alias_outcome(words[lane], entries[words[lane] & mask], mask));
    }
  }
};

// Each kind of draws below fills `counts` and returns a base: lane l counts base + counts[l]. The
// split keeps the lanes 32 bits wide for any number of rows.

struct ObservedDraws {
  static constexpr int kLanes = 1;

  BM_INLINE i64 operator()(UnitRun run, i32* counts) const {
    counts[0] = 0;
    return run.size;
  }
};

/// Poisson draws when every entry is known to be one unit.
template <class Source>
struct SingleDraws {
  static constexpr int kLanes = Source::kLanes;
  Source source;
  const Draw& draw;
  i64 first;

  BM_INLINE i64 operator()(UnitRun run, i32* counts) const {
    source.draw_single(draw.seed, run.key, first, kSingleStream, counts);
    return 0;
  }
};

template <class Draws>
constexpr bool kDrawsSingles = false;
template <class Source>
constexpr bool kDrawsSingles<SingleDraws<Source>> = true;

/// One Poisson(size) count for the whole run.
template <class Source>
struct PoissonDraws {
  static constexpr int kLanes = Source::kLanes;
  /// Past this many terms of the largest table (a mean of 2^20), their sum is stretched to the
  /// right mean and variance. That overstates the skewness by less than 0.001.
  static constexpr i64 kMaxTerms = 32;
  Source source;
  const Draw& draw;
  i64 first;
  u32 first_stream = kTableStreams;

  BM_INLINE i64 operator()(UnitRun run, i32* counts) const {
    if constexpr (std::is_same_v<Source, ScalarSource>) {
      if (draw.lanes <= kFewLanes && run.size > 0 && run.size < kDigitValues)
        return source.draw_short(draw, run, first, first_stream, counts);
    }
    if (run.size == 1) {
      source.draw_single(draw.seed, run.key, first, first_stream - 1, counts);
      return 0;
    }
    BM_FOR_LANES(lane, kLanes) counts[lane] = 0;
    i64 base = 0;
    u32 stream = first_stream;
    const i64 multiples = run.size / kLargestMean;
    for (i64 term = min(multiples, kMaxTerms); term > 0; --term) {
      base += add(run.key, stream++, kLargestTable, counts);
    }
    if (multiples > kMaxTerms) {
      const double stretch = std::sqrt(static_cast<double>(multiples) / kMaxTerms);
      const auto centre = static_cast<i32>(kMaxTerms * kLargestMean - base);
      BM_FOR_LANES(lane, kLanes) {
        counts[lane] = static_cast<i32>(std::rint((counts[lane] - centre) * stretch));
      }
      base = multiples * kLargestMean;
    }
    auto digits = static_cast<int>(run.size % kLargestMean);
    for (int table = 0; digits != 0; table += kDigitValues, digits >>= kDigitBits) {
      const int digit = digits % kDigitValues;
      if (digit != 0) base += add(run.key, stream++, table + digit, counts);
    }
    return base;
  }

  BM_INLINE i64 add(u64 key, u32 stream, int index, i32* counts) const {
    const AliasTable table = draw.tables[index];
    source.add_table(draw.seed, key, first, stream, draw.entries + table.offset, table.mask,
                     counts);
    return table.smallest;
  }
};

/// The first keys stay as they are, which makes the jackknife exact on small data. Later ones are
/// scattered, since groups of sorted rows taken in turn would all look alike.
BM_INLINE u32 hash_of_unit(u64 key) {
  u64 mixed = (key ^ (key >> 30)) * 0xBF58476D1CE4E5B9ULL;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBULL;
  return static_cast<u32>(key < kJackknifeGroups ? key : mixed >> 32);
}

BM_INLINE int jackknife_group(u64 key) {
  return static_cast<int>(hash_of_unit(key) % kJackknifeGroups);
}

/// Groups of units that are drawn as one. With none, each unit is drawn by itself.
struct Buckets {
  i64 size = 0;
  /// If so, the size is a power of two. If not, the keys are below it, and each has its own bucket.
  bool are_hashed = true;

  BM_INLINE u32 of(u64 key) const {
    return are_hashed ? hash_of_unit(key) & static_cast<u32>(size - 1) : static_cast<u32>(key);
  }
  /// The key that a bucket is drawn under. The units of a hashed bucket are all in one jackknife
  /// group, which its lowest bits name.
  BM_INLINE u32 key_in(DrawKind kind, u32 bucket) const {
    return kind == DrawKind::Jackknife && are_hashed ? bucket % kJackknifeGroups : bucket;
  }
};

/// Any kind of resample, chosen at run time.
template <class Source>
struct AnyDraws {
  static constexpr int kLanes = Source::kLanes;
  Source source;
  const Draw& draw;
  i64 first;

  BM_INLINE i64 operator()(UnitRun run, i32* counts) const {
    if (draw.kind == DrawKind::Stored) return stored(run, counts);
    if (draw.kind == DrawKind::Jackknife) return jackknife(run, counts);
    return PoissonDraws<Source>{source, draw, first}(run, counts);
  }

  /// In a ranking, an entry's stored counts lie anywhere in memory. This is for the CPU, and GCC
  /// drops it unless it is inlined early.
  [[gnu::always_inline]] void prefetch(const Units& units, i64 entry, i64 origin) const {
    if (draw.kind != DrawKind::Stored) return;
    const u8* unit = draw.stored + units.run(entry, origin).key * kStoredLanes;
    __builtin_prefetch(unit);
    __builtin_prefetch(unit + kStoredLanes - 1);
  }

  BM_INLINE i64 stored(UnitRun run, i32* counts) const {
    BM_FOR_LANES(lane, kLanes) counts[lane] = 0;
    const u8* unit = draw.stored + run.key * kStoredLanes + (first - draw.first);
    for (i64 left = run.size; left > 0; --left, unit += kStoredLanes) {
      BM_FOR_LANES(lane, kLanes) counts[lane] += unit[lane];
    }
    return 0;
  }

  BM_INLINE i64 jackknife(UnitRun run, i32* counts) const {
    // A long run loses about size / groups units to each group, which one Poisson count gives.
    const i64 share = run.size / kJackknifeGroups;
    const i64 lost =
        PoissonDraws<Source>{source, draw, first, kJackknifeStreams}({run.key, share}, counts);
    for (i64 unit = run.size % kJackknifeGroups - 1; unit >= 0; --unit) {
      const int left_out = jackknife_group(run.key + unit) - static_cast<int>(first);
      BM_FOR_LANES(lane, kLanes) counts[lane] += lane == left_out ? 1 : 0;
    }
    BM_FOR_LANES(lane, kLanes) counts[lane] = -counts[lane];
    return run.size - lost;
  }
};

/// What an entry adds in each resample: its count, times its weight if sums are floating point.
template <class Sum, class Draws>
BM_INLINE void draw_amounts(const Units& units, i64 entry, i64 origin, const Draws& draws,
                            Sum* amounts) {
  const UnitRun run =
      kDrawsSingles<Draws> ? UnitRun{units.key_of(entry, origin), 1} : units.run(entry, origin);
  if constexpr (std::is_floating_point_v<Sum>) {
    alignas(Draws::kLanes >= 16 ? 64 : 4) i32 counts[Draws::kLanes];
    auto base = static_cast<Sum>(draws(run, counts));
    if (!kDrawsSingles<Draws> && units.undrawn != nullptr) base += units.undrawn[entry];
    const double weight = units.weight_of(entry);
    BM_FOR_LANES(lane, Draws::kLanes) amounts[lane] = (base + counts[lane]) * weight;
  } else {
    const auto base = static_cast<Sum>(draws(run, reinterpret_cast<i32*>(amounts)));
    if (Draws::kLanes > 1 && base == 0) return;
    BM_FOR_LANES(lane, Draws::kLanes) amounts[lane] += base;
  }
}

/// The draws of `DrawKind::Moments`, for weighted entries.
struct MomentDraws {
  static constexpr int kLanes = 4;
};

BM_INLINE void draw_amounts(const Units& units, i64 entry, i64 origin, const MomentDraws& /*draws*/,
                            double* amounts) {
  amounts[0] = static_cast<double>(units.run(entry, origin).size);
  BM_FOR_LANES(power, MomentDraws::kLanes - 1)
  amounts[power + 1] = amounts[power] * units.weight[entry];
}

}  // namespace bulkmetrics::kernels
