// From a result's values in every resample to its standard error and interval.
#pragma once

#include <vector>

#include "kernels/common/replicates.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

struct Summarise {
  const WantedSummary* wanted;
  const double* bootstrap;
  i64 resamples;
  const double* jackknife;
  double confidence;
  double z;
  ResampleSummary* summaries;

  template <class Team>
  BM_INLINE void operator()(i64 result, Team team) const {
    const ResampleSummary summary = summary_of<Team>(result);
    if (team.member() == 0) summaries[result] = summary;
  }

  template <class Team>
  BM_INLINE ResampleSummary summary_of(i64 result) const {
    const WantedSummary wish = wanted[result];
    if (std::isnan(wish.estimate)) return {};
    const Replicates<Team> values(bootstrap + result * resamples, resamples);
    ResampleSummary summary{.std_error = values.std_error(),
                            .mean = values.mean(),
                            .valid = static_cast<u32>(values.valid())};
    if (!wish.limits) return summary;
    const double acceleration =
        jackknife != nullptr && wish.bca_above < kInfinity
            ? Replicates<Team>(jackknife + result * kJackknifeGroups, kJackknifeGroups)
                  .acceleration()
            : 0;
    summary.acceleration = static_cast<float>(acceleration);
    if (values.valid() < 2) return summary;

    Limits levels;
    if (std::abs(acceleration) > wish.bca_above)
      levels = values.bca_levels(z, wish.estimate, acceleration);
    summary.is_bca = std::isnan(levels.low) ? 0 : 1;
    if (std::isnan(levels.low)) levels = {(1 - confidence) / 2, (1 + confidence) / 2};
    summary.low = values.quantile(levels.low);
    summary.high = values.quantile(levels.high);
    return summary;
  }
};

template <class Exec>
std::vector<ResampleSummary> summarise(Exec& exec, const SummaryRequest& request) {
  const Array<WantedSummary> wanted(exec.memory(), request.wanted);
  const Array<ResampleSummary> summaries(exec.memory(), wanted.size());
  exec.for_each_team(
      wanted.size(),
      Summarise{wanted.data(), request.bootstrap, request.resamples, request.jackknife,
                request.confidence, critical_z(request.confidence), summaries.data()},
      4 * (request.resamples + kJackknifeGroups));
  return summaries.to_host();
}

}  // namespace bulkmetrics::kernels
