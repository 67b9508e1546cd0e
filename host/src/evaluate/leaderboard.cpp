#include "evaluate/leaderboard.hpp"

#include <algorithm>
#include <cmath>

namespace bulkmetrics::host {
namespace {

struct Entrant {
  const Result* result;
  const Evidence* evidence;
  std::vector<double> resamples{};
};

/// Tests each pair on the resamples that they share, in the order (1, 0), (2, 0), (2, 1) and so on.
std::vector<double> pairwise_p_values(const ResultBatch& batch,
                                      const std::vector<Entrant>& entrants) {
  const i64 size = std::ssize(entrants);
  std::vector<double> p_values(size * (size - 1) / 2);
  constexpr i64 kModelsPerTask = 8;
  batch.job.workers.run_ranges(size, kModelsPerTask, [&](Range range, int /*worker*/) {
    std::vector<double> differences(entrants[0].resamples.size());
    for (i64 own = range.begin; own < range.end; ++own) {
      for (i64 other = 0; other < own; ++other) {
        const Entrant& a = entrants[own];
        const Entrant& b = entrants[other];
        std::ranges::transform(a.resamples, b.resamples, differences.begin(),
                               kernels::difference_of);
        const kernels::Replicates<> spread = replicates_of(differences);
        p_values[own * (own - 1) / 2 + other] =
            p_value_of_difference(batch, paired(*a.evidence, *b.evidence),
                                  kernels::difference_of(a.result->value, b.result->value),
                                  {.std_error = spread.std_error(), .mean = spread.mean()});
      }
    }
  });
  return p_values;
}

/// A model ranks below all that are clearly better, and above all that are clearly worse. Holm's
/// method makes all of those claims hold together, and so all of the ranges.
void set_ranges(const ResultBatch& batch, const std::vector<Entrant>& entrants,
                std::span<LeaderboardEntry> entries) {
  const std::vector<double> adjusted = holm(pairwise_p_values(batch, entrants));
  for (LeaderboardEntry& entry : entries) {
    entry.rank_low = 1;
    entry.rank_high = std::ssize(entries);
  }
  for (std::size_t worse = 0, pair = 0; worse < entries.size(); ++worse) {
    for (std::size_t better = 0; better < worse; ++better) {
      if (!(adjusted[pair++] < 1 - batch.settings().confidence)) continue;
      ++*entries[worse].rank_low;
      --*entries[better].rank_high;
    }
  }
}

}  // namespace

void rank_models(const ResultBatch& batch, std::span<const Variation> variations) {
  const Metric& metric = batch.metric();
  if (metric.is(kNoDirection) || batch.estimand(0).label >= 0) return;
  std::vector<Entrant> entrants;
  for (i32 model = 0; model < std::ssize(variations); ++model) {
    if (!batch.has_results(model) || std::isnan(batch.result(model, 0).value)) continue;
    const Variation& variation = variations[model];
    Entrant& entrant =
        entrants.emplace_back(Entrant{&batch.result(model, 0), variation.evidence.data()});
    if (variation.bootstrap.data() == nullptr) continue;
    entrant.resamples.resize(batch.settings().resamples);
    batch.job.data.backend().memory().download(entrant.resamples.data(), variation.bootstrap.data(),
                                               batch.settings().resamples * i64{sizeof(double)});
  }
  const auto loss = [&](const Entrant& each) {
    return metric.is(kLoss) ? each.result->value : -each.result->value;
  };
  std::ranges::stable_sort(entrants, {}, loss);

  std::vector<LeaderboardEntry>& board = batch.report.leaderboard;
  for (i64 place = 0; place < std::ssize(entrants); ++place) {
    const bool is_tied =
        place > 0 && kernels::difference_of(loss(entrants[place]), loss(entrants[place - 1])) == 0;
    board.push_back({entrants[place].result - batch.report.results.data(),
                     is_tied ? board.back().rank : place + 1});
  }
  if (!entrants.empty() && !entrants[0].resamples.empty())
    set_ranges(batch, entrants, std::span(board).last(entrants.size()));
}

void sort_leaderboard(Report& report) {
  std::ranges::stable_sort(report.leaderboard, {}, [&](const LeaderboardEntry& each) {
    return report.results[each.result].quantity;
  });
}

}  // namespace bulkmetrics::host
