// Sweeping a ranking: ROC totals, step metrics and curve bands for every segment and resample.
#pragma once

#include <cmath>
#include <vector>

#include "kernels/stages/resample.hpp"
#include "kernels/stages/walk.hpp"
#include "kernels/stages/windows.hpp"

namespace bulkmetrics::kernels {

/// Each tile's share of one step metric.
template <StepKind kKind>
struct FoldTiles {
  RankedEntries ranked;
  ScannedTallies tallies;
  StepMetric metric;
  double* shares;    // [tile][lane]
  const u8* wanted;  // If it is given, a tile is left alone unless some lane has a 1 here.

  template <int kLanes>
  struct Fold {
    static constexpr bool kEveryGroup = false;
    StepMetric metric;
    double folded[kLanes] = {};

    BM_INLINE void operator()(int lane, i64 /*entry*/, const Step& step) {
      folded[lane] = add_step<kKind>(folded[lane], step, metric);
    }
  };

  template <class Draws>
  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const Draws& draws) const {
    const i64 first = tile.index * tallies.lanes + first_lane;
    bool is_wanted = wanted == nullptr;
    for (i64 lane = 0; !is_wanted && lane < min<i64>(Draws::kLanes, tallies.lanes - first_lane);
         ++lane)
      is_wanted = wanted[first + lane] != 0;
    if (!is_wanted) return;
    Fold<Draws::kLanes> fold{metric};
    walk_steps(ranked, tallies, tile, first_lane, draws, fold);
    double* target = shares + first;
    BM_FOR_LANES(lane, Draws::kLanes) {
      if (first_lane + lane >= tallies.lanes) continue;
      target[lane] = wanted != nullptr ? max(target[lane], fold.folded[lane]) : fold.folded[lane];
    }
  }
};

/// Reads the curves off at evenly spaced points. Each point lies on one step, which writes it.
struct BandTiles {
  RankedEntries ranked;
  ScannedTallies tallies;
  i64 points;
  double negative_weight;
  double* bands;  // [segment][point][lane], from this run's first lane.
  i64 all_lanes;
  const u8* was_tied;

  template <int kLanes>
  struct Read {
    static constexpr bool kEveryGroup = true;
    double* target;
    i64 all_lanes;
    i64 points;
    double negative_weight;
    i64 used;
    const u8* was_tied;
    // Short of these totals a lane reaches no new point, which spares most steps the divisions.
    LaneSums<double, kLanes> next{};
    double next_flagged[kLanes] = {};

    BM_INLINE double weight_of(ClassSums<double> sums) const {
      return sums.positives + negative_weight * sums.negatives;
    }

    /// How far along the grid `part` of `whole` lies, snapped to a point that is within rounding.
    BM_INLINE double along(double part, double whole) const {
      const double exact = part * static_cast<double>(points - 1) / whole;
      return std::abs(exact - std::rint(exact)) < 1e-11 ? std::rint(exact) : exact;
    }

    BM_INLINE bool wants(int lane, const Step& step) const {
      return max(max(step.tp() - next.positives[lane], step.fp() - next.negatives[lane]),
                 weight_of(step.above + step.group) - next_flagged[lane]) >= 0;
    }

    BM_INLINE void operator()(int lane, i64 entry, const Step& step) {
      if (lane >= used || step.total.positives <= 0) {
        next_flagged[lane] = kInfinity;
        return next.set(lane, ClassSums<double>{kInfinity, kInfinity});
      }
      const auto short_of = [&](double point, double whole) {
        return (point - 1e-6) * whole / static_cast<double>(points - 1);
      };
      const double recall_point =
          step.tp() > 0 ? std::floor(along(step.tp(), step.total.positives)) + 1 : 0;
      next.positives[lane] = short_of(recall_point, step.total.positives);
      next.negatives[lane] =
          step.total.negatives > 0
              ? short_of(std::ceil(along(step.fp(), step.total.negatives)), step.total.negatives)
              : kInfinity;
      const double all = weight_of(step.total);
      const double flagged = along(weight_of(step.above + step.group), all);
      next_flagged[lane] = short_of(std::ceil(flagged), all);
      read_recall(target + 2 * points * all_lanes + lane, step, along(weight_of(step.above), all),
                  flagged);
      if (step.group.negatives > 0)
        read_recall(target + lane, step, along(step.above.negatives, step.total.negatives),
                    along(step.fp(), step.total.negatives));
      if (step.group.positives > 0)
        read_precision(target + points * all_lanes + lane, step,
                       was_tied == nullptr || was_tied[entry] != 0);
    }

    /// Of a step that moves so far along the grid.
    BM_INLINE void read_recall(double* curve, const Step& step, double from, double to) const {
      for (double point = std::ceil(from); point < to; ++point) {
        const double tp =
            step.above.positives + step.group.positives * (point - from) / (to - from);
        curve[static_cast<i64>(point) * all_lanes] = tp / step.total.positives;
      }
      const auto last = static_cast<double>(points - 1);
      if (from < last && to >= last) curve[(points - 1) * all_lanes] = 1;
    }

    /// The precision at the first threshold that reaches each recall. A rank block that is no tie
    /// has thresholds all along it.
    BM_INLINE void read_precision(double* curve, const Step& step, bool is_tie) const {
      const double from = along(step.above.positives, step.total.positives);
      const double to = along(step.tp(), step.total.positives);
      for (i64 point = step.above.positives > 0 ? static_cast<i64>(from) + 1 : 0;
           point <= static_cast<i64>(to); ++point) {
        const double left =
            is_tie || point == 0 ? 0 : (to - static_cast<double>(point)) / (to - from);
        curve[point * all_lanes] =
            precision_of(step.tp() - left * step.group.positives,
                         step.fp() - left * step.group.negatives, negative_weight);
      }
    }
  };

  template <class Draws>
  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const Draws& draws) const {
    Read<Draws::kLanes> read{bands + tile.segment * kBandCurves * points * all_lanes + first_lane,
                             all_lanes,
                             points,
                             negative_weight,
                             tallies.lanes - first_lane,
                             was_tied};
    walk_steps(ranked, tallies, tile, first_lane, draws, read);
  }
};

/// One run of resamples over some segments, and where its results go.
struct SweepRun {
  RankedEntries ranked;
  Tiles tiles;
  Draw draw;
  ScannedTallies tallies;
  i64 all_lanes;
  bool by_bucket;

  /// Where a task of (segment, lane in this run) lies in an array of [segment][all lanes].
  BM_INLINE i64 slot(i64 task) const {
    return task / draw.lanes * all_lanes + draw.first + task % draw.lanes;
  }
};

template <class Exec>
void collect_totals(Exec& exec, SweepRun run, Sums* target) {
  exec.for_each(run.tiles.segments * run.draw.lanes, [=] BM_LAMBDA(i64 task) {
    target[run.slot(task)] = sums_of(
        run.tallies.total(run.tiles.of_segment(task / run.draw.lanes), task % run.draw.lanes));
  });
}

template <StepKind kKind, class Exec>
void fold_tiles(Exec& exec, const SweepRun& run, const StepMetric& metric, double* shares) {
  Array<u8> wanted;
  if constexpr (!StepMetric{kKind}.is_sum()) {
    if (run.by_bucket)
      wanted = promising_tiles<kKind>(exec, run.tiles, run.tallies, metric, shares);
  }
  exec.for_each_tile(run.tiles, run.draw,
                     FoldTiles<kKind>{run.ranked, run.tallies, metric, shares, wanted.data()});
}

template <class Exec>
void fold_steps(Exec& exec, SweepRun run, const StepMetric& metric, Sums* target) {
  const Array<double> tile_shares(exec.memory(), run.tiles.count * run.draw.lanes);
  double* shares = tile_shares.data();
  switch (metric.kind) {
    case StepKind::AveragePrecision:
      fold_tiles<StepKind::AveragePrecision>(exec, run, metric, shares);
      break;
    case StepKind::PartialAuc:
      fold_tiles<StepKind::PartialAuc>(exec, run, metric, shares);
      break;
    case StepKind::Ks:
      fold_tiles<StepKind::Ks>(exec, run, metric, shares);
      break;
    case StepKind::TprAtFpr:
      fold_tiles<StepKind::TprAtFpr>(exec, run, metric, shares);
      break;
    case StepKind::PrecisionAtRecall:
      fold_tiles<StepKind::PrecisionAtRecall>(exec, run, metric, shares);
      break;
    case StepKind::EqualError:
      fold_tiles<StepKind::EqualError>(exec, run, metric, shares);
      break;
    case StepKind::Top:
      fold_tiles<StepKind::Top>(exec, run, metric, shares);
      break;
  }
  const i64 lanes = run.draw.lanes;
  scan_tiles(exec, run.tiles, lanes, shares, SumOrMaximum{metric.is_sum()});
  exec.for_each(run.tiles.segments * lanes, [=] BM_LAMBDA(i64 task) {
    target[run.slot(task)].of[kFolded] =
        total_of(shares, run.tiles.of_segment(task / lanes), lanes, task % lanes);
  });
}

struct RunOptions {
  bool has_area = true;
  i64 tile_size = 0;  // By default it is the one that suits the resamples.
};

/// Makes the first pass for each run of resamples, and calls `use(run)`.
template <class Exec, class Use>
void for_each_run(Exec& exec, const Ranking& ranking, const SweepRequest& request, const Use& use,
                  RunOptions options = {}) {
  const Resampling& resampling = request.resampling;
  const bool is_random = resampling.is_random();
  const bool by_bucket = is_random && resampling.buckets.size > 0;
  const Entries& entries =
      ranking.request.collapse && is_random ? ranking.collapsed : ranking.sorted;
  RankedEntries ranked{entries.marks.data(), entries.units()};
  if (request.ignores_weights) ranked.units.weight = nullptr;
  if (options.tile_size == 0) {
    options.tile_size = by_bucket ? window_tile_size<Exec>(entries.offsets, resampling.buckets)
                                  : exec.tile_size(entries.offsets.entries.end,
                                                   is_random ? resampling.resamples : 1);
  }
  const Tiling tiling =
      cut_tiles(exec, entries.offsets, request.segments, 1, options.tile_size, resampling.skipped);
  BucketedTiles bucketed;
  if (by_bucket) {
    bucketed = bucket_ranking(exec, ranked, entries.offsets, tiling.tiles, resampling);
    ranked.units.bucket = bucketed.keys.data();
  }
  const Array<Position> starts = upload_any(exec, request.starts);
  for_each_draw(exec, resampling, ranked.units, tiling.tiles, [&](const Draw& draw) {
    const FirstPass pass =
        by_bucket ? first_pass(exec, bucketed, tiling.tiles, resampling.buckets, draw)
                  : first_pass(exec, ranking.request, ranked, tiling.tiles, draw, options.has_area);
    const Position* start = request.starts.empty() ? nullptr : starts.data() + draw.first;
    use(SweepRun{ranked, tiling.tiles, draw, pass.scanned(start, resampling.resamples),
                 resampling.resamples, by_bucket});
  });
}

template <class Exec>
void collect_tallies(Exec& exec, SweepRun run, RocTally<double>* target) {
  exec.for_each(run.tiles.segments * run.draw.lanes, [=] BM_LAMBDA(i64 task) {
    target[run.slot(task)] =
        run.tallies.over(run.tiles.of_segment(task / run.draw.lanes), task % run.draw.lanes);
  });
}

template <class Exec>
std::vector<RocTally<double>> tally(Exec& exec, const Ranking& ranking,
                                    const SweepRequest& request) {
  const Array<RocTally<double>> tallies(exec.memory(),
                                        request.segments.size() * request.resampling.resamples);
  for_each_run(exec, ranking, request,
               [&](const SweepRun& run) { collect_tallies(exec, run, tallies.data()); });
  return tallies.to_host();
}

template <class Exec>
RocSweep sweep(Exec& exec, const Ranking& ranking, const SweepRequest& request) {
  const i64 cells = request.segments.size() * request.resampling.resamples;
  RocSweep found{{}, filled(exec, kBandCurves * request.band_points * cells, kNaN)};
  for (i64 table = 0; table < request.tables(); ++table)
    found.tallies.emplace_back(exec.memory(), cells);
  for_each_run(
      exec, ranking, request,
      [&](const SweepRun& run) {
        for (const Array<Sums>& tallies : found.tallies) collect_totals(exec, run, tallies.data());
        for (std::size_t metric = 0; metric < request.metrics.size(); ++metric)
          fold_steps(exec, run, request.metrics[metric], found.tallies[metric].data());
        if (request.band_points == 0) return;
        exec.for_each_tile(
            run.tiles, run.draw,
            BandTiles{run.ranked, run.tallies, request.band_points, request.negative_weight,
                      found.bands.data() + run.draw.first, run.all_lanes, ranking.was_tied.data()});
      },
      {.has_area = request.band_points == 0});
  return found;
}

}  // namespace bulkmetrics::kernels
