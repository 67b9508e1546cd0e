#include "evaluate/comparisons.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {
namespace {

/// Sorts each quantity's comparisons into families. The whole data's tests are one, so that adding
/// slices does not weaken them, and so is each slicing that only a gate asked for.
std::vector<std::vector<Comparison*>> families_of(Report& report) {
  std::map<std::vector<std::string>, i64> for_gates;
  std::vector<i64> of_slice;
  for (const Slice& slice : report.slices) {
    of_slice.push_back(
        slice.is_for_gate
            ? for_gates.emplace(columns_of(slice.key), 2 + for_gates.size()).first->second
        : slice.key.empty() ? 0
                            : 1);
  }
  const i64 each = 2 + std::ssize(for_gates);
  std::vector<std::vector<Comparison*>> families(each * report.quantities.size());
  for (Comparison& comparison : report.comparisons)
    families[each * comparison.quantity + of_slice[comparison.slice]].push_back(&comparison);
  return families;
}

/// What the limits of the differences from the best model are stretched by. It was chosen from all
/// that could rank first, so the limits must hold for every pair of those.
double stretch_for_the_choice(const Report& report, double confidence) {
  double contenders = 0;
  for (const LeaderboardEntry& entry : report.leaderboard) {
    const bool is_first_metric = report.results[entry.result].quantity ==
                                 report.results[report.leaderboard[0].result].quantity;
    contenders += is_first_metric && entry.rank_low == 1 ? 1 : 0;
  }
  const double pairs = std::max(contenders * (contenders - 1) / 2, 1.0);
  return critical_z(1 - (1 - confidence) / pairs) / critical_z(confidence);
}

}  // namespace

void fill_comparisons(const ResultBatch& batch, std::span<const i32> pairs,
                      std::span<const Variation> variations, const std::vector<double>* delong) {
  const auto models_of = [&](i64 place) { return batch.job.plan.pairs[pairs[place]]; };
  std::vector<Evidence> evidence(pairs.size() * batch.size());
  batch.for_each(
      [&](i64 record) {
        const i64 index = record % batch.size();
        const ModelPair models = models_of(record / batch.size());
        const Variation& own = variations[models.model];
        const Variation& baseline = variations[models.baseline];
        const Result& result = batch.result(models.model, index);
        const Result& first = batch.result(models.baseline, index);
        Comparison& comparison = batch.comparison(pairs[record / batch.size()], index);
        evidence[record] = paired(own.evidence[index], baseline.evidence[index]);
        comparison = {{result.model, result.slice, result.quantity,
                       kernels::difference_of(result.value, first.value)}};
        comparison.baseline = models.baseline;
        if (own.evidence[index].parts != baseline.evidence[index].parts)
          comparison.note = "the two means are over different classes";
        if (std::isnan(comparison.value))
          comparison.note = (std::isnan(result.value) ? result : first).note;
      },
      std::ssize(pairs));
  const auto differences = [&](Array<double> Variation::*lanes) {
    std::vector<kernels::PairedValues> all;
    for (i64 place = 0; place < std::ssize(pairs); ++place)
      all.push_back({(variations[models_of(place).model].*lanes).data(),
                     (variations[models_of(place).baseline].*lanes).data()});
    const i64 size = (variations[models_of(0).model].*lanes).size();
    return size > 0 ? batch.job.data.backend().differences(all, size) : Array<double>();
  };
  set_comparison_intervals(batch, pairs,
                           {std::move(evidence), differences(&Variation::bootstrap),
                            differences(&Variation::jackknife), delong});
}

void adjust_p_values(Report& report) {
  for (const std::vector<Comparison*>& family : families_of(report)) {
    std::vector<double> p_values;
    p_values.reserve(family.size());
    for (const Comparison* comparison : family) p_values.push_back(comparison->p_value);
    p_values = holm(p_values);
    for (std::size_t test = 0; test < family.size(); ++test)
      family[test]->p_adjusted = p_values[test];
  }
}

void note_detectable_differences(double confidence, Report& report) {
  constexpr double kPower = 0.8;
  for (const std::vector<Comparison*>& family : families_of(report)) {
    // A lone difference meets the strictest of Holm's bounds. The interval's width stands for the
    // standard error, since it allows for small data.
    const auto tests = static_cast<double>(std::ranges::count_if(
        family, [](const Comparison* each) { return !std::isnan(each->p_value); }));
    const double bound = critical_z(1 - (1 - confidence) / std::max(tests, 1.0));
    const double factor = (bound + normal_quantile(kPower)) / (2 * critical_z(confidence));
    for (Comparison* each : family) {
      if (!(each->p_adjusted >= 1 - confidence && each->high > each->low)) continue;
      append_note(each->note, cat("not significant; this data could detect a difference of about ",
                                  rounded(factor * (each->high - each->low), 2)));
    }
  }
}

void keep_comparisons_with_best(const Plan& plan, const Bootstrap& settings, Report& report) {
  const i32 best =
      report.leaderboard.empty() ? 0 : report.results[report.leaderboard[0].result].model;
  const double stretch = stretch_for_the_choice(report, settings.confidence);
  std::erase_if(report.comparisons, [&](const Comparison& each) {
    return each.model != best && each.baseline != best;
  });
  for (Comparison& each : report.comparisons) {
    if (each.baseline != best) {
      std::swap(each.model, each.baseline);
      each.value = 0 - each.value;
      each.low = 0 - std::exchange(each.high, 0 - each.low);
    }
    if (settings.interval != Interval::Auto || !(stretch > 1)) continue;
    const kernels::ValueRange range = plan.estimands[each.quantity].metric->info->range;
    each.low = std::max(each.value - stretch * (each.value - each.low), range.min - range.max);
    each.high = std::min(each.value + stretch * (each.high - each.value), range.max - range.min);
  }
}

}  // namespace bulkmetrics::host
