// Handing out resamples in runs that fit the tally budget, and making the stored ones.
#pragma once

#include "kernels/requests.hpp"
#include "kernels/stages/tiles.hpp"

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

/// Adds uniform draws to one stratum in one resample, or removes uniformly chosen ones, until it
/// has as many draws as units.
///
/// Each member of a team makes one attempt of a round. A round ends before the first attempt at a
/// unit that an earlier one has, so teams of any size leave the same counts.
struct EvenOutCounts {
  RoundKeys seed;
  i64 first_resample;
  const i64* strata;
  const i64* totals;
  u8* stored;

  template <class Team = SoloTeam>
  BM_INLINE void operator()(i64 task, Team team = {}) const {
    const i64 begin = strata[task / kStoredLanes];
    const i64 units = strata[task / kStoredLanes + 1] - begin;
    const i64 lane = task % kStoredLanes;
    const bool adds = totals[task] < units;
    const u32 earlier = (u32{1} << team.member()) - 1;
    u32 stream = kTopUpStream;
    for (i64 left = adds ? units - totals[task] : totals[task] - units; left > 0;) {
      const auto words =
          philox(seed, begin, static_cast<u32>(first_resample + lane), stream + team.member());
      const u64 unit = begin + (u64{words[0]} << 32 | words[1]) % units;
      const u32 repeats = team.ballot((team.peers(unit) & earlier) != 0);
      const int attempts = repeats != 0 ? lowest_one(repeats) : Team::kSize;

      // A unit loses a draw in proportion to those that it has.
      u8& count = stored[unit * kStoredLanes + lane];
      const bool succeeds = team.member() < attempts && (adds || words[2] % kLargestSingle < count);
      const u32 successes = team.ballot(succeeds);
      if (succeeds && count_ones(successes & earlier) < left) count += adds ? 1 : -1;
      left -= count_ones(successes);
      stream += attempts;
      team.sync();
    }
  }
};

/// Fills `stored` with multinomial counts for resamples `first` onwards.
///
/// Poisson counts that happen to total m are m uniform draws. So evening out a stratum's total
/// leaves it multinomial, and only about the square root of the units need touching.
template <class Exec>
void store_counts(Exec& exec, const Tiles& strata, i64 largest_stratum, Draw draw, u8* stored) {
  draw.kind = DrawKind::Poisson;
  draw.lanes = kStoredLanes;
  draw.single_units = true;
  const Array<i64> totals = filled<i64>(exec, strata.segments * kStoredLanes, 0);
  exec.for_each_resampled_tile(strata, draw, StoreCounts{stored, totals.data()});

  // In a small stratum a team's attempts collide, and a thread alone is soon done.
  constexpr i64 kUnitsForTeam = 1024;
  constexpr i64 kCost = 4096;
  const EvenOutCounts even_out{draw.seed, draw.first, strata.offsets, totals.data(), stored};
  if (largest_stratum < kUnitsForTeam) return exec.for_each(totals.size(), even_out, kCost);
  exec.for_each_team(totals.size(), even_out, kCost);
}

/// Calls `use(draw)` for consecutive runs of the resamples.
template <class Exec, class Use>
void for_each_draw(Exec& exec, const Resampling& resampling, const Units& units, const Tiles& tiles,
                   const Use& use) {
  Draw draw{
      .kind = resampling.kind, .seed = resampling.seed, .single_units = units.have_own_keys()};
  draw.lanes = resampling.resamples;
  if (!resampling.is_random()) return use(draw);

  exec.attach_tables(draw);
  const auto for_each_run = [&](i64 most_lanes, const auto& run) {
    for (; draw.first < resampling.resamples; draw.first += most_lanes) {
      draw.lanes = min(most_lanes, resampling.resamples - draw.first);
      run(draw);
    }
  };
  if (draw.kind != DrawKind::Stored) return for_each_run(exec.lanes_at_once(tiles), use);

  const Offsets strata(exec.memory(), resampling.strata);
  const Tiling tiling = tiles_for(exec, strata, strata.all(), kStoredLanes);
  i64 largest = 0;
  for (i64 stratum = 0; stratum < strata.segments(); ++stratum)
    largest = max(largest, resampling.strata[stratum + 1] - resampling.strata[stratum]);
  const Array<u8> stored(exec.memory(), strata.entries.end * kStoredLanes);
  draw.stored = stored.data();
  for_each_run(kStoredLanes, [&](const Draw& run) {
    store_counts(exec, tiling.tiles, largest, run, stored.data());
    use(run);
  });
}

}  // namespace bulkmetrics::kernels
