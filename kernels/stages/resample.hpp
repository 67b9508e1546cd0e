// Handing out resamples in runs that fit the tally budget, and making the stored ones.
#pragma once

#include "requests.hpp"
#include "stages/tiles.hpp"

namespace bulkmetrics::kernels {

/// Stores a Poisson(1) count for each unit, and adds them up by stratum.
struct StoreCounts {
  u8* stored;
  i64* totals;

  template <class Draws>
  BM_INLINE void operator()(const Tile& tile, i64 first_lane, const Draws& draws) const {
    constexpr int kLanes = Draws::kLanes;
    i32 sums[kLanes] = {};
    for (i64 unit = tile.entries.begin; unit < tile.entries.end; ++unit) {
      i32 counts[kLanes];
      draws({static_cast<u64>(unit), 1}, counts);
      u8* target = stored + unit * kStoredLanes + first_lane;
      BM_FOR_LANES(lane, kLanes) {
        target[lane] = static_cast<u8>(counts[lane]);
        sums[lane] += counts[lane];
      }
    }
    BM_FOR_LANES(lane, kLanes) {
      atomic_add(totals[tile.segment * kStoredLanes + first_lane + lane], sums[lane]);
    }
  }
};

/// Fills `stored` with multinomial counts for resamples `first` onwards.
///
/// Poisson counts that happen to total m are m uniform draws. So adding uniform draws, or removing
/// uniformly chosen ones, until a stratum has as many draws as units leaves it multinomial, and
/// only about the square root of the units need touching.
template <class Exec>
void store_counts(Exec& exec, const std::vector<i64>& strata, Draw draw, u8* stored) {
  draw.kind = DrawKind::Poisson;
  draw.lanes = kStoredLanes;
  draw.single_units = true;
  const Tiling tiling = cut_tiles(exec, strata, 1, exec.tile_size(strata.back(), draw.lanes));
  const Array<i64> totals = filled<i64>(exec, tiling.tiles.segments * kStoredLanes, 0);
  exec.for_each_resampled_tile(tiling.tiles, draw, StoreCounts{stored, totals.data()});

  constexpr i64 kTopUpCost = 4096;
  const i64* total = totals.data();
  const i64* bounds = tiling.tiles.offsets;
  exec.for_each(
      totals.size(),
      [=] BM_LAMBDA(i64 task) {
        const i64 begin = bounds[task / kStoredLanes];
        const i64 units = bounds[task / kStoredLanes + 1] - begin;
        const i64 lane = task % kStoredLanes;
        const auto resample = static_cast<u32>(draw.first + lane);
        u32 stream = kTopUpStream;
        for (i64 excess = total[task] - units; excess != 0;) {
          const auto words = philox(draw.seed, begin, resample, stream++);
          const u64 unit = begin + (u64{words[0]} << 32 | words[1]) % units;
          u8& count = stored[unit * kStoredLanes + lane];
          if (excess < 0) {
            ++count;
            ++excess;
          } else if (words[2] % kLargestSingle < count) {  // In proportion to its draws.
            --count;
            --excess;
          }
        }
      },
      kTopUpCost);
}

/// Calls `use(draw)` for consecutive runs of the resamples.
template <class Exec, class Use>
void for_each_draw(Exec& exec, const Resampling& resampling, const Units& units, i64 tiles,
                   const Use& use) {
  Draw draw{.kind = resampling.kind, .seed = resampling.seed, .single_units = units.are_single()};
  if (draw.kind == DrawKind::Observed) return use(draw);

  exec.attach_tables(draw);
  Array<u8> stored;
  i64 most_lanes = greater<i64>(exec.tally_budget() / greater<i64>(tiles, 1) / 128, 1) * 128;
  if (draw.kind == DrawKind::Stored) {
    stored = Array<u8>(exec.memory(), resampling.strata.back() * kStoredLanes);
    draw.stored = stored.data();
    most_lanes = kStoredLanes;
  }
  for (; draw.first < resampling.lanes; draw.first += most_lanes) {
    draw.lanes = lesser(most_lanes, resampling.lanes - draw.first);
    if (draw.kind == DrawKind::Stored) store_counts(exec, resampling.strata, draw, stored.data());
    use(draw);
  }
}

}  // namespace bulkmetrics::kernels
