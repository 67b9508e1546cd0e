// Walking a tile of a ranking, tie group by tie group, for a block of resamples at once. Lanes are
// resamples, so all of them see the same marks and take the same branches.
#pragma once

#include "kernels/requests.hpp"
#include "kernels/stages/tiles.hpp"

namespace bulkmetrics::kernels {

template <class Sum, int kLanes>
struct alignas(kLanes >= 16 ? 64 : alignof(Sum)) LaneSums {
  Sum positives[kLanes] = {};
  Sum negatives[kLanes] = {};

  BM_INLINE ClassSums<Sum> operator[](int lane) const { return {positives[lane], negatives[lane]}; }

  template <class From>
  BM_INLINE void set(int lane, ClassSums<From> sums) {
    positives[lane] = sums.positives;
    negatives[lane] = sums.negatives;
  }

  BM_INLINE void add(bool positive, const Sum* amounts) {
    if (positive) {
      BM_FOR_LANES(lane, kLanes) positives[lane] += amounts[lane];
    } else {
      BM_FOR_LANES(lane, kLanes) negatives[lane] += amounts[lane];
    }
  }
};

struct RankedEntries {
  const MarkWord* marks;
  Units units;
};

/// The tie groups that end in one word of marks.
template <class Sum>
struct EndedGroups {
  ClassSums<Sum> all;
  bool are_untied;  // They are then 32 groups of one row.
  u32 positive;
  i64 first_entry;  // Of the word.
};

/// `walk` for the observed data when every entry is one row: a group's rows are counted from bits.
/// The visitor's `takes(word)` may take all groups that end in a word at once.
template <class Sum, class Visitor>
BM_INLINE void walk_rows(const MarkWord* marks, Range range, LaneSums<Sum, 1>& open,
                         Visitor& visitor) {
  u32 positives = 0;
  u32 rows = 0;
  for (i64 first = range.begin - bit_of(range.begin); first < range.end; first += kMarksPerWord) {
    const MarkWord word = marks[word_of(first)];
    u32 left = ~bits_before(max(range.begin, first));
    if (range.end - first < kMarksPerWord) left &= bits_before(range.end);
    u32 ends = word.ends_group & left;
    if (ends != 0) {
      const u32 ended = left & ~u32{0} >> (kMarksPerWord - 1 - highest_one(ends));
      const u32 own = count_ones(word.positive & ended);
      const ClassSums<Sum> all{open.positives[0] + (positives + own),
                               open.negatives[0] + (rows + count_ones(ended) - positives - own)};
      const bool is_untied =
          ends == ~u32{0} && rows == 0 && open.positives[0] + open.negatives[0] == 0;
      if (visitor.takes(EndedGroups<Sum>{all, is_untied, word.positive, first})) {
        open.set(0, ClassSums<Sum>{});
        positives = rows = ends = 0;
        left ^= ended;
      }
    }
    for (; ends != 0; ends &= ends - 1) {
      const u32 group = left & (ends ^ (ends - 1));
      left ^= group;
      positives += count_ones(word.positive & group);
      open.positives[0] += positives;
      open.negatives[0] += rows + count_ones(group) - positives;
      visitor.template add<true, true>(first + lowest_one(ends), open.positives, open.negatives);
      open.set(0, ClassSums<Sum>{});
      positives = rows = 0;
    }
    positives += count_ones(word.positive & left);
    rows += count_ones(left);
  }
  open.positives[0] += positives;
  open.negatives[0] += rows - positives;
}

/// Hands each tie group that ends in `range` to `visitor.add<kPositives, kNegatives>(last entry,
/// positives, negatives)`. The flags say which of the two arrays count, so that the common group
/// of one entry costs only its own class. `open` holds the unfinished group before and after.
///
/// A visitor with `kIgnoresEmptyGroups` may also be given groups of nothing.
template <class Sum, class Draws, class Visitor>
BM_INLINE void walk(const RankedEntries& ranked, Range range, i64 origin, const Draws& draws,
                    LaneSums<Sum, Draws::kLanes>& open, Visitor& visitor) {
  constexpr int kLanes = Draws::kLanes;
  if constexpr (kLanes == 1) {
    if (ranked.units.are_single() && ranked.units.weight == nullptr)
      return walk_rows(ranked.marks, range, open, visitor);
  }
  bool in_group = true;
  for (i64 entry = range.begin; entry < range.end;) {
    const MarkWord word = ranked.marks[word_of(entry)];
    u32 positive = word.positive >> bit_of(entry);
    u32 ends = word.ends_group >> bit_of(entry);
    auto left = static_cast<int>(min<i64>(kMarksPerWord - bit_of(entry), range.end - entry));
    for (; left > 0; --left, ++entry, positive >>= 1, ends >>= 1) {
      alignas(kLanes >= 16 ? 64 : alignof(Sum)) Sum amounts[kLanes];
      if constexpr (kLanes >= 16)
        draws.prefetch(ranked.units, min(entry + 24, range.end - 1), origin);
      draw_amounts(ranked.units, entry, origin, draws, amounts);
      if constexpr (kLanes == 1 && Visitor::kIgnoresEmptyGroups) {
        // With one lane a mispredicted or divergent branch would cost more than the work it saves.
        const Sum as_positive = amounts[0] * static_cast<Sum>(positive & 1);
        open.positives[0] += as_positive;
        open.negatives[0] += amounts[0] - as_positive;
        const Sum positives = open.positives[0] * static_cast<Sum>(ends & 1);
        const Sum negatives = open.negatives[0] * static_cast<Sum>(ends & 1);
        visitor.template add<true, true>(entry, &positives, &negatives);
        open.positives[0] -= positives;
        open.negatives[0] -= negatives;
      } else if (!in_group && (ends & 1) != 0) {
        if ((positive & 1) != 0) {
          visitor.template add<true, false>(entry, amounts, amounts);
        } else {
          visitor.template add<false, true>(entry, amounts, amounts);
        }
      } else {
        open.add((positive & 1) != 0, amounts);
        in_group = (ends & 1) == 0;
        if (!in_group) {
          visitor.template add<true, true>(entry, open.positives, open.negatives);
          BM_FOR_LANES(lane, kLanes) open.set(lane, ClassSums<Sum>{});
        }
      }
    }
  }
}

/// First pass: each tile's `RocTally`, which needs nothing from other tiles.
template <class Sum>
struct TallyTiles {
  RankedEntries ranked;
  RocTally<Sum>* tallies;  // [tile][lane]
  i64 lanes;
  bool has_area;  // If not, only the totals of the classes are right.

  template <int kLanes>
  struct Body {
    static constexpr bool kIgnoresEmptyGroups = true;
    LaneSums<Sum, kLanes> sums;
    // Pairs of a positive and a negative: those in the right order, and those that tie.
    AreaOf<Sum> pairs[kLanes] = {};
    AreaOf<Sum> ties[kLanes] = {};

    // Widening products are dear in SIMD registers, so there a run of negatives shares one.
    static constexpr bool kDefers = kLanes >= 16;
    alignas(kDefers ? 64 : alignof(Sum)) Sum run[kLanes];
    bool in_run = false;
    bool has_area = true;

    BM_INLINE bool takes(const EndedGroups<Sum>& word) {
      if (has_area && !word.are_untied) return false;
      if (has_area) pairs[0] += pairs_in_order(word.positive);
      pairs[0] += AreaOf<Sum>{word.all.negatives} * sums.positives[0];
      sums.set(0, sums[0] + word.all);
      return true;
    }

    template <bool kPositives, bool kNegatives>
    BM_INLINE void add(i64 /*entry*/, const Sum* positives, const Sum* negatives) {
      if constexpr (kDefers && !kPositives) {
        if (in_run) {
          BM_FOR_LANES(lane, kLanes) run[lane] += negatives[lane];
        } else {
          BM_FOR_LANES(lane, kLanes) run[lane] = negatives[lane];
        }
        in_run = true;
      } else {
        end_run();
        settle<kPositives, kNegatives>(positives, negatives);
      }
    }

    BM_INLINE void end_run() {
      if constexpr (kDefers) {
        if (in_run) settle<false, true>(run, run);
        in_run = false;
      }
    }

    template <bool kPositives, bool kNegatives>
    BM_INLINE void settle(const Sum* positives, const Sum* negatives) {
      BM_FOR_LANES(lane, kLanes) {
        if constexpr (kNegatives)
          pairs[lane] += AreaOf<Sum>{negatives[lane]} * sums.positives[lane];
        if constexpr (kPositives && kNegatives)
          ties[lane] += AreaOf<Sum>{negatives[lane]} * positives[lane];
        if constexpr (kPositives) sums.positives[lane] += positives[lane];
        if constexpr (kNegatives) sums.negatives[lane] += negatives[lane];
      }
    }
  };

  template <class Draws>
  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const Draws& draws) const {
    constexpr int kLanes = Draws::kLanes;
    RocTally<Sum>* target = tallies + tile.index * lanes + first_lane;
    const i64 used = lanes - first_lane;
    const i64 origin = ranked.units.origin(tile.first_entry);
    const i64 group_end = first_group_end(ranked.marks, tile.entries);
    const Range rest{min(group_end + 1, tile.entries.end), tile.entries.end};

    LaneSums<Sum, kLanes> open;
    for (i64 entry = tile.entries.begin; entry < rest.begin; ++entry) {
      Sum amounts[kLanes];
      draw_amounts(ranked.units, entry, origin, draws, amounts);
      open.add(mark_of(ranked.marks, entry).positive, amounts);
    }
    BM_FOR_LANES(lane, kLanes) {
      if (lane < used) target[lane].head = open[lane];
      open.set(lane, ClassSums<Sum>{});
    }

    Body<kLanes> body;
    body.has_area = has_area;
    walk(ranked, rest, origin, draws, open, body);
    body.end_run();
    BM_FOR_LANES(lane, kLanes) {
      if (lane >= used) continue;
      target[lane].body = {body.sums[lane], 2 * body.pairs[lane] + body.ties[lane]};
      target[lane].tail = open[lane];
      target[lane].ends_a_group = group_end < tile.entries.end;
    }
  }
};

/// The scanned tallies of the first pass, of either type.
struct ScannedTallies {
  const RocTally<u32>* integer = nullptr;
  const RocTally<double>* floating = nullptr;
  i64 lanes = 1;
  /// [segment][lane], in a part of a longer ranking.
  const Position* starts = nullptr;
  i64 starts_per_segment = 1;

  BM_INLINE RocTally<double> over(Range tiles, i64 lane) const {
    return floating != nullptr ? total_of(floating, tiles, lanes, lane)
                               : widen(total_of(integer, tiles, lanes, lane));
  }

  BM_INLINE Swept<double> total(Range tiles, i64 lane) const { return over(tiles, lane).closed(); }

  /// At the start of a tile.
  BM_INLINE Position position(const Tile& tile, i64 lane) const {
    const RocTally<double> before = over({tile.siblings.begin, tile.index}, lane);
    if (starts == nullptr)
      return {before.closed().sums, before.open(), total(tile.siblings, lane).sums};
    const Position start = starts[tile.segment * starts_per_segment + lane];
    const RocTally<double> since = RocTally<double>{start.open} + before;
    return {start.above + since.closed().sums, since.open(), start.total};
  }
};

/// A use of steps that wants few of them. Asking all lanes first vectorises, where it may not. If
/// it wants a step, it also wants any longer one that holds it.
template <class Use>
constexpr bool kIsSelective = requires {
  &Use::wants;
};

/// Second pass: walks a tile again, now knowing what lies above it, and calls
/// `use(lane, last entry, step)`. Counts are drawn again, not stored. With `kEveryGroup` unset, it
/// may skip steps without positives and add steps of nothing.
template <int kLanes, class Use>
struct Stepper {
  static constexpr bool kIgnoresEmptyGroups = !Use::kEveryGroup;
  Use& use;
  LaneSums<double, kLanes> above;
  LaneSums<double, kLanes> total;

  BM_INLINE bool takes(const EndedGroups<double>& word) {
    if constexpr (kIsSelective<Use>) {
      if (use.wants(0, {above[0], word.all, total[0]})) return false;
    } else {
      if (Use::kEveryGroup || (word.all.positives > 0 && !word.are_untied)) return false;
      int positives = 0;
      for (u32 left = word.are_untied ? word.positive : 0; left != 0;
           left &= left - 1, ++positives) {
        const int place = lowest_one(left);
        const ClassSums<double> before{static_cast<double>(positives),
                                       static_cast<double>(place - positives)};
        use(0, word.first_entry + place, {above[0] + before, {1, 0}, total[0]});
      }
    }
    above.set(0, above[0] + word.all);
    return true;
  }

  template <bool kPositives, bool kNegatives>
  BM_INLINE void add(i64 entry, const double* positives, const double* negatives) {
    const auto step_in = [&](int lane) {
      // Adding -0.0 changes nothing, so unlike 0.0 the compiler may drop it.
      const ClassSums<double> group{kPositives ? positives[lane] : -0.0,
                                    kNegatives ? negatives[lane] : -0.0};
      return Step{above[lane], group, total[lane]};
    };
    if constexpr (kIsSelective<Use>) {
      i64 wanting = 0;
      BM_FOR_LANES(lane, kLanes) wanting += use.wants(lane, step_in(lane)) ? 1 : 0;
      if (wanting != 0) {
        BM_FOR_LANES(lane, kLanes) {
          if (use.wants(lane, step_in(lane))) use(lane, entry, step_in(lane));
        }
      }
    }
    BM_FOR_LANES(lane, kLanes) {
      const Step step = step_in(lane);
      if constexpr (!kIsSelective<Use> && (kPositives || Use::kEveryGroup)) use(lane, entry, step);
      if constexpr (kPositives) above.positives[lane] = step.tp();
      if constexpr (kNegatives) above.negatives[lane] = step.fp();
    }
  }
};

template <class Draws, class Use>
BM_INLINE void walk_steps(const RankedEntries& ranked, const ScannedTallies& tallies,
                          const Tile& tile, i64 first_lane, const Draws& draws, Use& use) {
  constexpr int kLanes = Draws::kLanes;
  Stepper<kLanes, Use> stepper{use, {}, {}};
  LaneSums<double, kLanes> open;
  BM_FOR_LANES(lane, kLanes) {
    if (first_lane + lane >= tallies.lanes) continue;
    const Position position = tallies.position(tile, first_lane + lane);
    stepper.above.set(lane, position.above);
    stepper.total.set(lane, position.total);
    open.set(lane, position.open);
  }
  walk(ranked, tile.entries, ranked.units.origin(tile.first_entry), draws, open, stepper);
}

/// The first pass over all tiles, scanned.
struct FirstPass {
  Array<RocTally<u32>> integer;
  Array<RocTally<double>> floating;
  i64 lanes = 1;

  ScannedTallies scanned(const Position* starts = nullptr, i64 starts_per_segment = 1) const {
    return {integer.data(), floating.data(), lanes, starts, starts_per_segment};
  }
};

template <class Sum, class Exec>
Array<RocTally<Sum>> tally_tiles(Exec& exec, const RankedEntries& ranked, const Tiles& tiles,
                                 const Draw& draw, bool has_area) {
  Array<RocTally<Sum>> tallies(exec.memory(), tiles.count * draw.lanes);
  const TallyTiles<Sum> tally{ranked, tallies.data(), draw.lanes, has_area};
  if (draw.kind != DrawKind::Moments) {
    exec.for_each_tile(tiles, draw, tally);
  } else if constexpr (std::is_floating_point_v<Sum>) {
    exec.template walk_tiles<MomentDraws>(tiles, tally);
  }
  scan_tiles(exec, tiles, draw.lanes, tallies.data());
  return tallies;
}

template <class Exec>
FirstPass first_pass(Exec& exec, const RankRequest& request, const RankedEntries& ranked,
                     const Tiles& tiles, const Draw& draw, bool has_area = true) {
  const bool exact = ranked.units.weight == nullptr &&
                     request.total_units < kIntegerRows / request.items.per_row();
  if (exact) return {tally_tiles<u32>(exec, ranked, tiles, draw, has_area), {}, draw.lanes};
  return {{}, tally_tiles<double>(exec, ranked, tiles, draw, has_area), draw.lanes};
}

}  // namespace bulkmetrics::kernels
