#include "evaluate/leaderboard.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

struct Entrant {
  Result* result;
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
        std::ranges::transform(a.resamples, b.resamples, differences.begin(), kDifferenceOf);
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
  const std::vector<double> p_values = pairwise_p_values(batch, entrants);
  const std::vector<double> adjusted = holm(p_values);
  for (LeaderboardEntry& entry : entries) {
    entry.rank_low = 1;
    entry.rank_high = std::ssize(entries);
  }
  for (std::size_t worse = 0, pair = 0; worse < entries.size(); ++worse) {
    if (worse > 0) entries[worse].p_value = p_values[pair];
    for (std::size_t better = 0; better < worse; ++better) {
      if (!(adjusted[pair++] < 1 - batch.settings().confidence)) continue;
      ++*entries[worse].rank_low;
      --*entries[better].rank_high;
    }
  }
}

/// The best of several close models is partly the luckiest. So the limit on its worse side is
/// stretched to one that holds for all that could rank first. Between two, the usual interval
/// holds.
void allow_for_the_choice(const ResultBatch& batch, const std::vector<Entrant>& entrants,
                          std::span<const LeaderboardEntry> entries) {
  const bool is_loss = batch.metric().is(kLoss);
  std::vector<double> luckiest(entrants[0].resamples.size(), kNaN);
  i64 contenders = 0;
  for (std::size_t place = 0; place < entries.size(); ++place) {
    const kernels::Replicates<> own = replicates_of(entrants[place].resamples);
    const double scale = is_loss ? -own.std_error() : own.std_error();
    if (entries[place].rank_low != 1 || !(std::abs(scale) > 1e-12 * std::abs(own.mean()))) continue;
    ++contenders;
    std::ranges::transform(
        entrants[place].resamples, luckiest, luckiest.begin(),
        [&](double value, double most) { return std::fmax((value - own.mean()) / scale, most); });
  }
  if (contenders < 3 || replicates_of(luckiest).valid() < 2) return;
  const double confidence = batch.settings().confidence;
  const double stretch =
      replicates_of(luckiest).quantile((1 + confidence) / 2) / critical_z(confidence);
  const kernels::ValueRange range = batch.metric().info->range;
  for (std::size_t place = 0; stretch > 1 && place < entries.size() && entries[place].rank == 1;
       ++place) {
    Result& result = *entrants[place].result;
    if (!result.interval) continue;
    double& limit = is_loss ? result.high : result.low;
    limit = std::clamp(result.value + stretch * (limit - result.value), range.min, range.max);
    append_note(result.note,
                cat("its interval allows for its being the best of ", contenders, " close models"));
  }
}

}  // namespace

void rank_models(const ResultBatch& batch, std::span<const Variation> variations) {
  const Metric& metric = batch.metric();
  if (metric.is(kNoDirection) || metric.is_for_gate || batch.estimand(0).label >= 0) return;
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
  if (entrants.empty() || entrants[0].resamples.empty()) return;
  const std::span<LeaderboardEntry> entries = std::span(board).last(entrants.size());
  set_ranges(batch, entrants, entries);
  if (batch.settings().interval == Interval::Auto) allow_for_the_choice(batch, entrants, entries);
}

void sort_leaderboard(Report& report) {
  std::ranges::stable_sort(report.leaderboard, {}, [&](const LeaderboardEntry& each) {
    return report.results[each.result].quantity;
  });
}

}  // namespace bulkmetrics::host
