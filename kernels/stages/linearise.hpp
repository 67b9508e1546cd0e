// From sums of influences to the tallies that the ranking metrics' formulas read.
#pragma once

#include "kernels/common/slopes.hpp"
#include "kernels/metrics/descriptor.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

struct MeasureSpread {
  const Sums* influences;
  i64 buckets;
  InfluenceSpread* spreads;

  template <class Team>
  BM_INLINE void operator()(i64 segment, Team team) const {
    const Sums* own = influences + segment * buckets;
    Sums total;
    BM_FOR_LANES(term, kTerms) {
      total.of[term] = Team::fold(
          buckets, 0, [=](i64 bucket) { return own[bucket].of[term]; }, Plus{});
    }
    const auto variance_of = [&](int weight, int slopes, double mean_slope) {
      const auto square = [=](i64 bucket) {
        const double deviation = own[bucket].of[slopes] - mean_slope * own[bucket].of[weight];
        return deviation * deviation;
      };
      return Team::fold(buckets, 0, square, Plus{});
    };
    const ClassSums<double> variance{variance_of(0, 2, total.of[2] / max(total.of[0], kTiny)),
                                     variance_of(1, 3, total.of[3] / max(total.of[1], kTiny))};
    if (team.member() == 0) spreads[segment] = {total, variance};
  }
};

template <class Exec>
Array<InfluenceSpread> influence_spreads(Exec& exec, const Array<Sums>& influences, i64 buckets) {
  Array<InfluenceSpread> spreads(exec.memory(), influences.size() / buckets);
  exec.for_each_team(spreads.size(), MeasureSpread{influences.data(), buckets, spreads.data()},
                     buckets);
  return spreads;
}

template <class Exec>
void linearise(Exec& exec, const Array<Sums>& resampled, const Array<InfluenceSpread>& observed,
               StepKind kind) {
  Sums* sums = resampled.data();
  const InfluenceSpread* spreads = observed.data();
  const i64 lanes = resampled.size() / observed.size();
  exec.for_each_pair(observed.size(), lanes, [=] BM_LAMBDA(i64 segment, i64 lane) {
    Sums& own = sums[segment * lanes + lane];
    const auto drawn = named<InfluenceSums>(own);
    const double area = area_of(drawn, named<InfluenceSums>(spreads[segment].total), kind);
    own = {{drawn.positives, drawn.negatives, 2 * area, area}};
  });
}

}  // namespace bulkmetrics::kernels
