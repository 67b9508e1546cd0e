// The best threshold of every segment and resample, and how it does on the rows that the resample
// left out.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "kernels/stages/curve.hpp"
#include "kernels/stages/resample.hpp"

namespace bulkmetrics::kernels {

struct Candidate {
  double gain = -kInfinity;
  double entry = -1;  // The last one flagged. A double, so that lanes select it with the rest.
  ClassSums<double> flagged;
};

struct BetterCandidate {
  Objective objective;

  BM_INLINE Candidate operator()(const Candidate& higher, const Candidate& lower) const {
    return objective.prefers_lower(higher.gain, lower.gain) ? lower : higher;
  }
};

/// Each tile's best candidate.
struct ChooseTiles {
  RankedEntries ranked;
  ScannedTallies tallies;
  Objective objective;
  Candidate* candidates;  // [tile][lane]

  template <int kLanes>
  struct Best {
    static constexpr bool kEveryGroup = false;
    Objective objective;
    double gain[kLanes];
    double entry[kLanes];
    LaneSums<double, kLanes> flagged;

    BM_INLINE void operator()(int lane, i64 last, const Step& step) {
      const double offered = objective.gain(step);
      const bool better = objective.prefers_lower(gain[lane], offered);
      gain[lane] = better ? offered : gain[lane];
      entry[lane] = better ? static_cast<double>(last) : entry[lane];
      flagged.positives[lane] = better ? step.tp() : flagged.positives[lane];
      flagged.negatives[lane] = better ? step.fp() : flagged.negatives[lane];
    }
  };

  template <class Draws>
  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const Draws& draws) const {
    Best<Draws::kLanes> best{objective, {}, {}, {}};
    BM_FOR_LANES(lane, Draws::kLanes) best.gain[lane] = -kInfinity;
    walk_steps(ranked, tallies, tile, first_lane, draws, best);
    Candidate* target = candidates + tile.index * tallies.lanes + first_lane;
    BM_FOR_LANES(lane, Draws::kLanes) {
      if (first_lane + lane < tallies.lanes) {
        target[lane] = {best.gain[lane], best.entry[lane], best.flagged[lane]};
      }
    }
  }
};

/// Each tile's rows that a resample never drew, on either side of that resample's threshold.
struct OutOfBagTiles {
  RankedEntries ranked;
  const Candidate* chosen;  // [segment][lane]
  Split* splits;            // [tile][lane]
  i64 lanes;

  template <class Draws>
  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const Draws& draws) const {
    constexpr int kLanes = Draws::kLanes;
    double last_flagged[kLanes];
    BM_FOR_LANES(lane, kLanes) {
      last_flagged[lane] = chosen[tile.segment * lanes + min(first_lane + lane, lanes - 1)].entry;
    }
    LaneSums<double, kLanes> flagged;
    LaneSums<double, kLanes> total;
    for (i64 entry = tile.entries.begin; entry < tile.entries.end; ++entry) {
      const UnitRun run = ranked.units.run(entry, 0);
      const double weight = ranked.units.weight != nullptr ? ranked.units.weight[entry] : 1.0;
      alignas(kLanes >= 16 ? 64 : 4) i32 counts[kLanes];
      const auto base = static_cast<double>(draws(run, counts));
      double left_out[kLanes];
      if (run.size == 1) {
        BM_FOR_LANES(lane, kLanes) left_out[lane] = counts[lane] == 0 ? weight : 0;
      } else {  // Of k equal rows that share m draws, k (1 - 1/k)^m are expected to get none.
        const auto size = static_cast<double>(run.size);
        const double log_miss = std::log1p(-1 / size);
        BM_FOR_LANES(lane, kLanes) {
          left_out[lane] = weight * size * std::exp((base + counts[lane]) * log_miss);
        }
      }
      if (ranked.units.undrawn != nullptr) {
        // These stand for many light rows, and each of those is left out with a chance of 1 / e.
        const double light = weight * ranked.units.undrawn[entry] / std::numbers::e;
        BM_FOR_LANES(lane, kLanes) left_out[lane] += light;
      }
      const bool positive = mark_of(ranked.marks, entry).positive;
      total.add(positive, left_out);
      BM_FOR_LANES(lane, kLanes) {
        left_out[lane] = static_cast<double>(entry) <= last_flagged[lane] ? left_out[lane] : 0;
      }
      flagged.add(positive, left_out);
    }
    Split* target = splits + tile.index * lanes + first_lane;
    BM_FOR_LANES(lane, kLanes) {
      if (first_lane + lane < lanes) target[lane] = {flagged[lane], total[lane]};
    }
  }
};

/// Each segment's candidate in each lane. Flagging nothing is one too, where costs decide.
template <class Exec>
Array<Candidate> best_candidates(Exec& exec, ChooseTiles choose, Tiles tiles, const Draw& draw) {
  const i64 lanes = draw.lanes;
  const Array<Candidate> of_tile(exec.memory(), tiles.count * lanes);
  Candidate* candidates = choose.candidates = of_tile.data();
  exec.for_each_tile(tiles, draw, choose);
  scan_tiles(exec, tiles, lanes, candidates, BetterCandidate{choose.objective});
  const double least = choose.objective.kind == ObjectiveKind::Cost ? 0 : -kInfinity;
  return tabulate<Candidate>(exec, tiles.segments * lanes, [=] BM_LAMBDA(i64 task) {
    const Candidate best =
        total_of(candidates, tiles.of_segment(task / lanes), lanes, task % lanes);
    return best.gain > least ? best : Candidate{least, -1, {}};
  });
}

template <class Exec>
void choose_run(Exec& exec, const Ranking& ranking, const ChoiceRequest& request, Tiles tiles,
                Draw draw, Choice* choices) {
  const RankedEntries ranked{ranking.sorted.marks.data(), ranking.sorted.units()};
  const i64 lanes = draw.lanes;
  const FirstPass pass = first_pass(exec, ranking.request, ranked, tiles, draw);
  const ScannedTallies tallies = pass.scanned();
  const Array<Candidate> best =
      best_candidates(exec, {ranked, tallies, request.objective, nullptr}, tiles, draw);
  const Candidate* chosen = best.data();

  Array<Split> left_out;
  if (request.out_of_bag) {
    left_out = Array<Split>(exec.memory(), tiles.count * lanes);
    exec.for_each_resampled_tile(tiles, draw,
                                 OutOfBagTiles{ranked, chosen, left_out.data(), lanes});
    scan_tiles(exec, tiles, lanes, left_out.data());
  }

  const Split* splits = left_out.data();
  const ScoreReader score_of = score_reader(ranking);
  const i64 all_lanes = request.resampling.resamples;
  exec.for_each(tiles.segments * lanes, [=] BM_LAMBDA(i64 task) {
    const Range own = tiles.of_segment(task / lanes);
    const i64 lane = task % lanes;
    const Candidate candidate = chosen[task];
    double threshold = candidate.gain > -kInfinity ? kInfinity : kNaN;
    if (candidate.entry >= 0) threshold = score_of(static_cast<i64>(candidate.entry));
    choices[task / lanes * all_lanes + draw.first + lane] = {
        threshold,
        {candidate.flagged, tallies.total(own, lane).sums},
        splits != nullptr ? total_of(splits, own, lanes, lane) : Split{}};
  });
}

template <class Exec>
std::vector<Choice> choose(Exec& exec, const Ranking& ranking, const ChoiceRequest& request) {
  const Entries& entries = ranking.sorted;
  const Resampling& resampling = request.resampling;
  const Tiling tiling =
      tiles_for(exec, entries.offsets, request.segments, resampling.resamples, resampling.skipped);
  const Array<Choice> choices(exec.memory(), request.segments.size() * resampling.resamples);
  for_each_draw(exec, resampling, entries.units(), tiling.tiles, [&](const Draw& draw) {
    choose_run(exec, ranking, request, tiling.tiles, draw, choices.data());
  });
  return choices.to_host();
}

}  // namespace bulkmetrics::kernels
