// Finds the slices in which a model does worst, and reports on the rows that confirmed them.
#include <algorithm>
#include <cmath>
#include <map>

#include "analyses/analyses.hpp"
#include "analyses/slice_search/losses.hpp"
#include "analyses/slice_search/search.hpp"
#include "core/text.hpp"
#include "evaluate/comparisons.hpp"
#include "evaluate/groups.hpp"
#include "evaluate/in_memory.hpp"
#include "evaluate/rare_events.hpp"
#include "evaluate/relative.hpp"
#include "evaluate/verdict.hpp"
#include "kernels/metrics/probability.hpp"
#include "prepare/slicing.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Half;

constexpr i64 kMaxListed = 100;

void check_search(const Problem& problem, const SliceSearch& search, const Options& options) {
  const Rows& rows = problem.rows;
  if (problem.features.empty())
    throw InputError("there are no features to search", "pass `features`");
  if (problem.models.empty())
    throw InputError("there is no model", "pass `score`, `class_scores` or `prediction`");
  if (rows.fold || rows.repeat || !rows.slices.empty() || options.macro_over ||
      options.compare != Compare::First)
    throw InputError("a search takes no folds or slices, and compares models with the first");
  if (search.depth < 1 || search.depth > kernels::kMaxConditions)
    throw InputError(cat("a slice has from 1 to ", kernels::kMaxConditions, " conditions"),
                     "check `depth`");
  if (search.top < 1 || search.top > kMaxListed)
    throw InputError(cat("a search lists from 1 to ", kMaxListed, " slices"), "check `top`");
  check_search_size(std::ssize(problem.features), search.depth, problem.size());
}

/// Adds a report on one slice's rows, which has the same plan. Returns whether it has new warnings.
bool add_slice(Report part, const SliceKey& key, Report& report) {
  const auto slice = static_cast<i32>(report.slices.size());
  report.slices.push_back({key, part.slices[0].rows, part.slices[0].weight});
  for (Result& result : part.results) report.results.emplace_back(std::move(result)).slice = slice;
  for (Comparison& each : part.comparisons)
    report.comparisons.emplace_back(std::move(each)).slice = slice;
  return std::ranges::any_of(part.warnings, [&](const Warning& warning) {
    return std::ranges::count(report.warnings, warning.code, &Warning::code) == 0;
  });
}

/// A slice that the same rows chose looks worse than it is. Its limits are stretched to hold for
/// all that could have been chosen.
void allow_for_the_choice(double family, double confidence, const Plan& plan, Report& part) {
  const double stretch = critical_z(1 - (1 - confidence) / family) / critical_z(confidence);
  const auto widen = [&](Estimate& each, double min, double max) {
    if (!each.interval) return;
    each.low = std::max(each.value - stretch * (each.value - each.low), min);
    each.high = std::min(each.value + stretch * (each.high - each.value), max);
    append_note(each.note, "all rows chose this slice, which its interval allows for");
  };
  const auto range_of = [&](const Estimate& each) {
    return plan.estimands[each.quantity].metric->info->range;
  };
  for (Result& each : part.results) widen(each, range_of(each).min, range_of(each).max);
  for (Comparison& each : part.comparisons) {
    const double widest = range_of(each).max - range_of(each).min;
    widen(each, -widest, widest);
  }
}

/// Says that no slice is worse only if the search could have found one.
std::optional<Finding> what_was_not_found(const Search& search, const Search::Found& found,
                                          i32 model, const Report& report) {
  std::vector<std::string> names;
  for (const Candidate& slice : found.untestable) names.push_back(name_of(search.key_of(slice)));
  if (!names.empty())
    return Finding{kSearchIncomplete,
                   cat("there are too few rows or clusters to test ", quote_some(names)), model};
  if (found.is_cut_short)
    return Finding{kSearchIncomplete, "there are more weak slices than are listed", model};
  if (!found.slices.empty()) return std::nullopt;
  if (!found.could_find) {
    return Finding{kSearchIncomplete,
                   "the search could find nothing, as no feature divides the rows into parts that "
                   "are large enough to test",
                   model};
  }
  const std::string against = model > 0 ? " than in " + quote(report.models[0].name) : "";
  return Finding{
      "no_weak_slice",
      cat("no slice is clearly worse", against, ", among ", search.slices(), " that were searched"),
      model};
}

}  // namespace

Report find_slices(const Session& session, const Problem& problem, const SliceSearch& size,
                   Options options) {
  check_search(problem, size, options);
  Problem as_stored = problem;  // Categories are binned one feature at a time, to save memory.
  for (Variable& feature : as_stored.features) feature.categorical = false;
  PreparedData data = prepare(session.workspace, as_stored, options);
  InMemoryAggregator aggregator;
  note_rarity(aggregator, data);
  const std::string searched = searched_metric(data, options);
  if (options.metrics.empty()) options.metrics = {"default"};
  options.metrics.insert(options.metrics.begin(), searched);
  std::erase(options.for_gates.metrics, searched);
  Plan plan = make_plan(data, options);
  const std::string& name = plan.metrics[0].name;
  if (is_judged_by_group(problem))
    reduce_to_groups(problem, plan.metrics, grading_of(options), data);
  Report report = evaluate(session.part(0, 0.2), data, plan, options);
  report.search_depth = size.depth;
  report.min_rows.reset();  // The search applies it, and so no gate needs to.
  for (const Result& result : report.results) {
    if (result.quantity == 0 && std::isnan(result.value))
      throw InputError(cat(name, " cannot be searched, since ", result.note), "check `metrics`");
  }
  data.backend().release_scratch();

  const Search search(data, problem, size, options);
  const Metric& metric = plan.metrics[0];
  const auto models = static_cast<i32>(data.models.size());
  const i32 first = models > 1 ? 1 : 0;
  // Probabilities are searched twice: for where they are too high, and too low.
  std::optional<CalibrationTerms> calibration;
  if (metric.is<kernels::CalibrationRatio>()) calibration.emplace(data, data.models[0]);
  const i32 count = calibration ? 2 : models - first;
  const auto searches = static_cast<double>(count);
  const double whole_value = report.results[0].value;
  std::map<i32, Search::Found> of_models;
  const Options of_slices{.bootstrap = options.bootstrap, .ignore_label = options.ignore_label};
  plan.concludes = false;
  std::vector<std::string> doubtful;
  std::multimap<double, FoundSlice, std::greater<>> found;  // By the loss that each explains.
  for (i32 number = 0; number < count; ++number) {
    const i32 model = calibration ? 0 : first + number;
    const Session own = session.part(0.2, 1).part(number / searches, (number + 1) / searches);
    const Search::Found of_model =
        search.find(own.part(0, 0.8), metric, model,
                    calibration ? calibration->residuals(whole_value, number == 0)
                                : row_losses(data, metric, data.models[model],
                                             model > 0 ? data.models.data() : nullptr),
                    1 - options.bootstrap.confidence, share_for_slices(report) / searches);
    if (number == 0 || !calibration || !of_model.slices.empty()) of_models[model] = of_model;
    data.backend().release_scratch();
    for (const TestedSlice& tested : of_model.slices) {
      const SliceKey key = search.key_of(tested.slice);
      if (std::ranges::count(report.slices, key, &Slice::key) == 0) {
        Workspace workspace = session.workspace.fresh();
        PreparedData rows = search.rows_of(tested.slice, of_model.half, workspace);
        Report part = evaluate(own.part(0.8, 0.8), rows, plan, of_slices);
        if (of_model.half == Half::Both)
          allow_for_the_choice(tested.family, options.bootstrap.confidence, plan, part);
        if (add_slice(std::move(part), key, report)) doubtful.push_back(name_of(key));
      }
      const Selection selection{.model = data.models[model].name, .slice = key};
      const double rest =
          calibration
              ? search.mean_outside(calibration->probabilities, tested.slice, of_model.half) /
                    search.mean_outside(calibration->labels, tested.slice, of_model.half)
          : metric.is(kLoss) ? tested.rest
                             : -tested.rest;
      found.emplace(tested.explained,
                    FoundSlice{model > 0 ? Estimate(report.comparison(name, selection))
                                         : Estimate(report.get(name, selection)),
                               model > 0 ? std::optional(0) : std::nullopt,
                               search.rows_in(tested.slice.conditions), rest, tested.p_value,
                               tested.p_value * tested.family, search.sql_of(tested.slice)});
    }
  }
  for (const auto& [model, of_model] : of_models) {
    if (const auto finding = what_was_not_found(search, of_model, model, report))
      report.findings.push_back(*finding);
  }
  for (auto& each : found) report.found_slices.push_back(std::move(each.second));
  if (!doubtful.empty()) {
    report.warnings.push_back(
        {"small_slices", cat("there is little data or a few outliers in ", quote_some(doubtful),
                             ", so intervals may be too narrow")});
  }
  adjust_p_values(report);
  set_relative_changes(plan, report);
  return report;
}

}  // namespace bulkmetrics::host
