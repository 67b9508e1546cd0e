// Finds the slices in which a model does worst, and reports on their held-out rows.
#include <algorithm>
#include <cmath>
#include <map>

#include "analyses/analyses.hpp"
#include "analyses/slice_search/confirm.hpp"
#include "analyses/slice_search/losses.hpp"
#include "core/text.hpp"
#include "evaluate/comparisons.hpp"
#include "evaluate/groups.hpp"
#include "prepare/slicing.hpp"
#include "prepare/subset.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Half;

constexpr i64 kUsualMinRows = 30;
constexpr i64 kMaxListed = 100;
/// Some slices will not be confirmed, so more are chosen than can be listed.
constexpr i64 kChosenPerListed = 2;

void check_search(const Problem& problem, const SliceSearch& search, const Options& options) {
  const Rows& rows = problem.rows;
  if (problem.features.empty())
    throw InputError("there are no features to search", "pass `features`");
  if (problem.models.empty())
    throw InputError("there is no model", "pass `score`, `class_scores` or `prediction`");
  if (rows.fold || rows.repeat || !rows.slices.empty() || options.compare != Compare::First)
    throw InputError("a search takes no folds or slices, and compares models with the first");
  if (search.depth < 1 || search.depth > kernels::kMaxConditions)
    throw InputError(cat("a slice has from 1 to ", kernels::kMaxConditions, " conditions"),
                     "check `depth`");
  if (search.top < 1 || search.top > kMaxListed)
    throw InputError(cat("a search lists from 1 to ", kMaxListed, " slices"), "check `top`");
  check_search_size(std::ssize(problem.features), search.depth, problem.size());
}

/// The rows of one call, binned and divided into halves.
class Search {
 public:
  Search(PreparedData& data, const Problem& problem, const SliceSearch& search,
         const Options& options)
      : data_(data),
        backend_(data.backend()),
        top_(search.top),
        min_rows_(options.min_rows.value_or(kUsualMinRows)),
        bins_(backend_.memory(), std::ssize(data.features) * data.rows),
        rows_{.size = data.rows,
              .features = std::ssize(data.features),
              .bins = bins_.data(),
              .weights = data.weights ? data.weights->given : View{},
              .weight_scale = data.weights ? data.weights->scale : 1,
              .count = data.count,
              .cluster = data.clusters ? data.clusters->of_row.data() : nullptr,
              .clusters = data.clusters ? data.clusters->size : 0} {
    std::vector<i32> sizes;
    for (i64 index = 0; index < rows_.features; ++index) {
      features_.emplace_back(data, problem.features[index], data.features[index].numbers, search,
                             min_rows_, bins_.data() + index * data.rows);
      sizes.push_back(features_.back().size());
    }
    sets_ = feature_sets(sizes, search.depth);
    held_out_ = backend_.hold_out(rows_, data.clusters ? data.clusters->keys.data() : nullptr,
                                  options.bootstrap.seed);
    rows_.halves = held_out_.halves.data();
    rows_.held_out_count = held_out_.counts.data();
  }

  i64 slices() const { return sets_.back().first_cell + sets_.back().cells() - 1; }

  struct Found {
    std::vector<TestedSlice> slices;
    i64 chosen = 0;
  };

  /// The chance that noise alone gives a slice is at most `level`.
  Found find(const Session& session, const Metric& metric, i32 model, double level) const {
    const Array<double> losses =
        row_losses(data_, metric, data_.models[model], model > 0 ? data_.models.data() : nullptr);
    SearchRows rows = rows_;
    rows.losses = losses.data();
    // Sums of squares keep their precision if the losses are centred.
    const double centre = mean_of(backend_.row_moments(rows, {}));
    backend_.shift_losses(rows, {}, -centre);
    const kernels::LossMoments all = backend_.row_moments(rows, {});
    if (!std::isfinite(all.loss_squares))
      throw InputError(cat("the squares of the rows' ", metric.name, " overflow float64"),
                       "rescale the values");
    const kernels::FixedPoint scales = fixed_point_for(all);
    if (!std::isfinite(scales.squares)) return {};  // All rows have the same loss.

    const std::vector<Candidate> chosen = choose_slices(
        session, rows, {features_, sets_, scales, min_rows_, kChosenPerListed * top_});
    Found found{confirm_slices(backend_, rows, chosen,
                               {scales, min_rows_, level / static_cast<double>(chosen.size()),
                                model > 0 ? std::optional(-centre) : std::nullopt}),
                std::ssize(chosen)};
    found.slices.resize(std::min(std::ssize(found.slices), top_));
    for (TestedSlice& slice : found.slices) slice.rest += centre;
    return found;
  }

  SliceKey key_of(const Candidate& slice) const {
    SliceKey key;
    for (const kernels::Condition& each : std::span(slice.conditions).first(slice.size))
      key.emplace_back(features_[each.feature].name(), features_[each.feature].text_of(each));
    return key;
  }

  std::string sql_of(const Candidate& slice) const {
    std::string sql;
    for (const kernels::Condition& each : std::span(slice.conditions).first(slice.size))
      sql += cat(sql.empty() ? "" : " AND ", features_[each.feature].sql_of(each));
    return sql;
  }

  /// Counts the rows of both halves, whether the metric does or not.
  i64 rows_in(const Candidate& slice) const {
    const Array<i64> rows = backend_.select_rows(rows_, {Half::Both, slice.conditions});
    if (data_.count == nullptr) return rows.size();
    const Array<i64> counts(backend_.memory(), rows.size());
    backend_.copy(view_of(data_.count, data_.rows), rows.data(), view_of(counts));
    return count_rows(backend_, rows.size(), counts.data());
  }

  PreparedData held_out_rows(const Candidate& slice, Workspace& workspace) const {
    return subset_of(data_, backend_.select_rows(rows_, {Half::HeldOut, slice.conditions}),
                     rows_.held_out_count, workspace);
  }

 private:
  PreparedData& data_;
  Backend& backend_;
  i64 top_;
  i64 min_rows_;
  Array<u8> bins_;
  SearchRows rows_;
  std::vector<FeatureBins> features_;
  std::vector<FeatureSet> sets_;
  kernels::HeldOut held_out_;
};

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

Finding nothing_found(const Search& search, i32 model, const Report& report) {
  const std::string against = model > 0 ? " than in " + quote(report.models[0].name) : "";
  return {
      "no_weak_slice",
      cat("no slice is clearly worse", against, ", among ", search.slices(), " that were searched"),
      model};
}

}  // namespace

Report find_slices(const Session& session, const Problem& problem, const SliceSearch& size,
                   Options options) {
  check_search(problem, size, options);
  const std::string name = searched_metric(problem, options);
  if (options.metrics.empty()) options.metrics = {"default"};
  options.metrics.insert(options.metrics.begin(), name);
  Problem as_stored = problem;  // Categories are binned one feature at a time, to save memory.
  for (Variable& feature : as_stored.features) feature.categorical = false;
  PreparedData data = prepare(session.workspace, as_stored, options);
  Plan plan = make_plan(data, options);
  if (is_judged_by_group(problem))
    reduce_to_groups(problem, plan.metrics, grading_of(options), data);
  Report report = evaluate(session.part(0, 0.2), data, plan, options);
  for (const Result& result : report.results) {
    if (result.quantity == 0 && std::isnan(result.value))
      throw InputError(cat(name, " cannot be searched, since ", result.note), "check `metrics`");
  }
  data.backend().release_scratch();

  const Search search(data, problem, size, options);
  const Metric& metric = plan.metrics[0];
  const auto models = static_cast<i32>(data.models.size());
  const i32 first = models > 1 ? 1 : 0;
  const auto searches = static_cast<double>(models - first);
  const Options of_slices{.bootstrap = options.bootstrap, .ignore_label = options.ignore_label};
  plan.concludes = false;
  std::vector<std::string> doubtful;
  std::multimap<double, FoundSlice, std::greater<>> found;  // By the loss that each explains.
  for (i32 model = first; model < models; ++model) {
    const Session own =
        session.part(0.2, 1).part((model - first) / searches, (model - first + 1) / searches);
    const auto [slices, chosen] =
        search.find(own.part(0, 0.8), metric, model, (1 - options.bootstrap.confidence) / searches);
    data.backend().release_scratch();
    for (const TestedSlice& tested : slices) {
      const SliceKey key = search.key_of(tested.slice);
      if (std::ranges::count(report.slices, key, &Slice::key) == 0) {
        Workspace workspace = session.workspace.fresh();
        PreparedData rows = search.held_out_rows(tested.slice, workspace);
        if (add_slice(evaluate(own.part(0.8, 0.8), rows, plan, of_slices), key, report))
          doubtful.push_back(name_of(key));
      }
      const Selection selection{.model = data.models[model].name, .slice = key};
      found.emplace(
          tested.explained,
          FoundSlice{model > 0 ? Estimate(report.comparison(name, selection))
                               : Estimate(report.get(name, selection)),
                     model > 0 ? std::optional(0) : std::nullopt, search.rows_in(tested.slice),
                     metric.is(kLoss) ? tested.rest : -tested.rest, tested.p_value,
                     tested.p_value * static_cast<double>(chosen) * searches,
                     search.sql_of(tested.slice)});
    }
    if (slices.empty()) report.findings.push_back(nothing_found(search, model, report));
  }
  for (auto& each : found) report.found_slices.push_back(std::move(each.second));
  if (!doubtful.empty()) {
    report.warnings.push_back(
        {"small_slices", cat("there is little data or a few outliers in ", quote_some(doubtful),
                             ", so intervals may be too narrow")});
  }
  adjust_p_values(report);
  return report;
}

}  // namespace bulkmetrics::host
