#include "evaluate/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/base.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {
namespace {

/// Beside the naming of a winner, each other kind of finding has this part of the level.
constexpr double kShareBesideWinner = 0.2;

bool is_overall(const Report& report, const Comparison& comparison) {
  const Slice& slice = report.slices[comparison.slice];
  return slice.key.empty() && !slice.fold && !report.quantities[comparison.quantity].is_for_gate;
}

/// The whole data's comparisons that involve one model, by their quantity and the other model.
using Rivalries = std::map<std::pair<i32, i32>, const Comparison*>;

Rivalries comparisons_with(i32 model, const Report& report) {
  Rivalries found;
  for (const Comparison& each : report.comparisons) {
    if (is_overall(report, each) && (each.model == model || each.baseline == model))
      found[{each.quantity, each.model == model ? each.baseline : each.model}] = &each;
  }
  return found;
}

/// A mean difference over folds can point the other way than the pooled values do.
bool favours(const Comparison& comparison, const Result& better, const Result& worse) {
  return (comparison.model == better.model ? 1 : -1) * comparison.value *
             (better.value - worse.value) >
         0;
}

/// To be the best, a model must beat every other. A false winner needs a false win over the truly
/// best one, so each test can have the whole level.
void judge_leader(std::span<const LeaderboardEntry> entries, const Rivalries& rivalries,
                  double level, Report& report) {
  Verdict& verdict = report.verdict;
  const Result& leader = report.results[entries[0].result];
  for (const LeaderboardEntry& entry : entries.subspan(1)) {
    const Result& other = report.results[entry.result];
    const auto found = rivalries.find({leader.quantity, other.model});
    std::optional<bool> is_beaten;
    if (found != rivalries.end() && !std::isnan(found->second->p_value)) {
      is_beaten = found->second->p_value < level && favours(*found->second, leader, other);
    } else if (entry.rank_low && report.folds.empty()) {  // Ranks do not allow for the training.
      is_beaten = entry.p_value < level || entry.rank_low > 1;
    }
    if (is_beaten != true) (is_beaten ? verdict.rivals : verdict.untested).push_back(other.model);
  }
  if (verdict.rivals.empty() && verdict.untested.empty()) verdict.best_model = leader.model;
}

/// Lists the other metrics whose own leader clearly beats the model that leads by the first.
void add_dissent(std::span<const LeaderboardEntry> entries, i32 leader, const Rivalries& rivalries,
                 double level, Report& report) {
  std::map<i32, const Result*> of_leader;
  for (const LeaderboardEntry& entry : entries) {
    const Result& result = report.results[entry.result];
    if (result.model == leader) of_leader[result.quantity] = &result;
  }
  for (const LeaderboardEntry& entry : entries) {
    const Result& result = report.results[entry.result];
    const auto found = rivalries.find({result.quantity, result.model});
    if (entry.rank != 1 || found == rivalries.end() || !of_leader.contains(result.quantity))
      continue;
    if (found->second->p_adjusted * static_cast<double>(of_leader.size()) < level &&
        favours(*found->second, result, *of_leader[result.quantity]))
      report.verdict.differences.push_back(found->second - report.comparisons.data());
  }
}

void add_clear_differences(double level, Report& report) {
  std::set<i32> quantities;
  for (const Comparison& each : report.comparisons) {
    if (is_overall(report, each)) quantities.insert(each.quantity);
  }
  for (const Comparison& each : report.comparisons) {
    if (is_overall(report, each) &&
        each.p_adjusted * static_cast<double>(quantities.size()) < level)
      report.verdict.differences.push_back(&each - report.comparisons.data());
  }
}

}  // namespace

double share_for_slices(const Report& report) {
  return report.models.size() > 1 && !report.verdict.best_model ? kShareBesideWinner : 1;
}

void decide_verdict(double confidence, Report& report) {
  report.verdict = {};
  if (report.analysis != Analysis::Evaluation) return;
  const std::span<const LeaderboardEntry> entries = report.leaderboard;
  const auto by_first_metric = std::ranges::count_if(entries, [&](const LeaderboardEntry& each) {
    return report.results[each.result].quantity == report.results[entries[0].result].quantity;
  });
  if (by_first_metric < 2) return add_clear_differences(1 - confidence, report);
  const i32 leader = report.results[entries[0].result].model;
  const Rivalries rivalries = comparisons_with(leader, report);
  judge_leader(entries.first(by_first_metric), rivalries, 1 - confidence, report);
  add_dissent(entries.subspan(by_first_metric), leader, rivalries,
              kShareBesideWinner * (1 - confidence), report);
}

bool is_for_gate(const SliceKey& key, const ForGates& for_gates) {
  return std::ranges::any_of(for_gates.slicings, [&](const std::vector<std::string>& columns) {
    return std::ranges::is_permutation(columns, columns_of(key));
  });
}

void mark_slices_for_gates(const ForGates& for_gates, Report& report) {
  for (Slice& slice : report.slices) slice.is_for_gate = is_for_gate(slice.key, for_gates);
}

}  // namespace bulkmetrics::host
