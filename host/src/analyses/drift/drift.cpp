// Measures the drift of every score and feature in every slice and window, and reports the shifts.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analyses/analyses.hpp"
#include "analyses/drift/distances.hpp"
#include "analyses/drift/matching.hpp"
#include "analyses/drift/quality.hpp"
#include "analyses/numbers.hpp"
#include "core/text.hpp"
#include "evaluate/in_memory.hpp"
#include "evaluate/rare_events.hpp"
#include "evaluate/time_blocks.hpp"
#include "evaluate/verdict.hpp"

namespace bulkmetrics::host {
namespace {

/// A PSI or KS distance of at least this is reported as a shift, provided that it exceeds noise.
constexpr double kMaterialDistance = 0.1;
/// From this many categories on, a noisy PSI is blamed on the categories, not on too few rows.
constexpr double kManyCategories = 50;
constexpr i64 kMaxBins = 1000;
/// Windows are limited because each one takes a pass over the whole reference.
constexpr i64 kMaxWindows = 10'000;

/// Identifies the model output or the feature that a result belongs to.
struct VariableId {
  i32 model = kNoModel;
  std::optional<std::string> class_{};
  std::optional<std::string> feature{};

  std::string name() const {
    return feature  ? quote(*feature)
           : class_ ? "the output for " + quote(*class_)
                    : "the model's output";
  }
};

/// Recasts model outputs as features of an unlabelled problem, so that both are measured alike.
struct Variables {
  explicit Variables(const Problem& given) : problem{Task::Regression, {}, {}, given.rows} {
    for (i32 model = 0; model < std::ssize(given.models); ++model) {
      const Model& own = given.models[model];
      const bool scored = !own.scores.list.empty();
      const std::vector<Column>& columns = (scored ? own.scores : own.predictions).list;
      for (std::size_t index = 0; index < columns.size(); ++index) {
        problem.features.push_back(
            {&columns[index], !scored && has_classes(given.task), scored ? "score" : "prediction"});
        ids.emplace_back().model = model;
        if (columns.size() == 1) continue;
        const std::string& name =
            given.classes.size() == columns.size() ? given.classes[index] : columns[index].name;
        ids.back().class_ = name.empty() ? shortest(index) : name;
      }
    }
    for (const Variable& feature : given.features) {
      problem.features.push_back(feature);
      ids.emplace_back().feature = feature.column->name;
    }
  }

  Problem problem;
  std::vector<VariableId> ids;
};

void check_alike(const Problem& reference, const Problem& current) {
  const auto shape = [](const Problem& problem) {
    std::vector<std::string> parts = {name_of(problem.task), shortest(problem.labels.size())};
    for (const Model& model : problem.models)
      parts.push_back(cat(model.scores.list.size(), " ", model.predictions.list.size()));
    for (const Variable& feature : problem.features) parts.push_back(quote(feature.column->name));
    for (const Columns& crossed : problem.rows.slices) {
      for (const Column& column : crossed.list)
        parts.push_back(cat(crossed.list.size(), column.name));
    }
    return parts;
  };
  if (shape(reference) != shape(current))
    throw InputError("the two data sets do not have the same labels, models, features and slices");
  if (reference.models.empty() && (reference.features.empty() || !reference.labels.empty()))
    throw InputError(
        reference.labels.empty() ? "there is nothing to compare" : "labels need a model",
        "pass `score`, `class_scores` or `prediction`, or only `features`");
  if (reference.rows.time.has_value() != current.rows.time.has_value())
    throw InputError("only one of the data sets has times", "check `time`");
  if (reference.rows.fold || reference.rows.repeat || current.rows.fold || current.rows.repeat)
    throw InputError("drift has no use for folds", "leave out `fold` and `repeat`");
}

void add_window(const Column& window, Problem& current) {
  for (const Columns& crossed : current.rows.slices) {
    if (crossed.list.size() == 1 && crossed.list[0].name == window.name)
      throw InputError(cat(quote(window.name), " is both the window and a slice"),
                       "leave it out of `slices`");
  }
  current.rows.slices.emplace_back(window);
}

bool is_of_dropped_rows(const Warning& warning) { return warning.code == "dropped_rows"; }

/// Lists the current slices, even those whose rows were all dropped, and any only in the reference.
std::vector<SliceKey> every_slice(const Problem& current, const PreparedData& before,
                                  const PreparedData& after, std::vector<Warning>& warnings) {
  std::optional<PreparedData> undropped;
  if (after.slicings.size() > 1 &&
      std::any_of(after.warnings.begin(), after.warnings.end(), is_of_dropped_rows)) {
    // A problem needs a label or a feature, and any column will do.
    const Column stand_in = current.features[0].column->named("rows");
    const Problem slices{.task = Task::Regression,
                         .rows = {.count = current.rows.count, .slices = current.rows.slices},
                         .features = {{&stand_in, false}}};
    undropped.emplace(prepare(after.workspace, slices,
                              {.bootstrap = {.resamples = 0}, .missing = Missing::Drop}));
  }
  std::vector<SliceKey> keys;
  std::vector<std::string> gone;
  for (std::size_t index = 0; index < after.slicings.size(); ++index) {
    const std::vector<SliceKey>& own = (undropped ? *undropped : after).slicings[index].keys;
    keys.insert(keys.end(), own.begin(), own.end());
    if (index >= before.slicings.size()) continue;
    const std::set<SliceKey> known(own.begin(), own.end());
    for (const SliceKey& key : before.slicings[index].keys) {
      if (known.contains(key)) continue;
      keys.push_back(key);
      std::string& name = gone.emplace_back();
      for (const auto& [column, value] : key)
        name += cat(name.empty() ? "" : ", ", column, "=", value.value_or("(missing)"));
    }
  }
  if (!gone.empty())
    warnings.push_back({"vanished_slices", "only the reference has rows for " + quote_some(gone)});
  return keys;
}

std::vector<i64> match_slices(const Slicing& reference, const Slicing& current,
                              const std::optional<std::string>& window) {
  std::map<SliceKey, i64> places;
  for (const SliceKey& key : reference.keys) places.emplace(key, places.size());
  std::vector<i64> matches;
  for (const SliceKey& key : current.keys) {
    const auto found = places.find(reference_key(key, window));
    matches.push_back(found == places.end() ? -1 : found->second);
  }
  return matches;
}

/// The distances of one variable in one slice.
struct MeasuredVariable {
  std::size_t variable;
  i32 slice;
  std::vector<Distance> distances;
  double material_move = kInfinity;  // The Wasserstein distance that counts as a shift.
};

/// Small probabilities can all grow by a fifth while their distribution hardly moves beside its
/// width. So for those, a move of a tenth of their mean counts too. This gives that move for each
/// slice of the reference.
std::vector<double> material_moves(const Problem& problem, SlicedData& reference,
                                   std::size_t variable, const VariableId& id) {
  const Scores& scores = reference.design.data.features[variable].numbers;
  std::vector<double> moves(reference.slices.size(), kInfinity);
  const bool are_probabilities = problem.logits || (scores.stats.min() >= -kProbabilitySlack &&
                                                    scores.stats.max() <= 1 + kProbabilitySlack);
  if (id.model == kNoModel || !has_positive_class(problem.task) ||
      problem.models[id.model].scores.list.empty() || !are_probabilities)
    return moves;
  const std::vector<Sums> sums =
      sum_values(reference.design, scores.view)({0, std::ssize(moves)}, {}).sums.to_host();
  for (std::size_t slice = 0; slice < moves.size(); ++slice) {
    const double mean = sums[slice].of[1] / sums[slice].of[0];
    // Adding a little to a low logit multiplies its probability by that much more than 1.
    if (kernels::probability_of(mean, problem.logits) < kRareShare)
      moves[slice] = kMaterialDistance * (problem.logits ? 1 : mean);
  }
  return moves;
}

void add_results(std::span<const MeasuredVariable> all, std::span<const VariableId> ids,
                 double confidence, Report& report) {
  std::map<std::size_t, i32> first_quantity;
  for (const auto& [variable, slice, distances, material_move] : all) {
    const VariableId& id = ids[variable];
    const auto [first, is_new] = first_quantity.emplace(variable, report.quantities.size());
    for (i32 quantity = first->second; const Distance& distance : distances) {
      if (is_new)
        report.quantities.push_back({distance.metric, id.class_, Average::None, id.feature});
      Result& result =
          report.results.emplace_back(Result{{id.model, slice, quantity++, distance.value}});
      result.noise = distance.shown_noise(1 - confidence);
      result.note = distance.reason != nullptr ? distance.reason
                                               : "it has a level of noise in place of an interval";
    }
  }
}

void read_distances(std::vector<MeasuredVariable> all, std::span<const VariableId> ids,
                    double confidence, double share, Report& report) {
  std::erase_if(
      all, [&](const MeasuredVariable& each) { return report.slices[each.slice].is_for_gate; });
  // The Bonferroni correction keeps many features and windows from raising more false alarms.
  const double level = share * (1 - confidence) / (2 * static_cast<double>(all.size()));
  bool unclear = false;
  std::set<std::size_t> crowded;
  for (const auto& [variable, slice, distances, material_move] : all) {
    const VariableId& id = ids[variable];
    std::string evidence;
    for (const Distance& distance : distances) {
      if (!(distance.value >= (std::string_view(distance.metric) == kWasserstein
                                   ? material_move
                                   : kMaterialDistance)))
        continue;
      if (distance.value <= distance.far_noise(level)) {
        const bool many = distances.size() == 1 && distance.freedom >= kManyCategories;
        if (many) crowded.insert(variable);
        unclear = unclear || !many;
        continue;
      }
      append_note(evidence,
                  cat(distance.metric, " ", rounded(distance.value, 3), " against noise of ",
                      rounded(distance.shown_noise(1 - confidence), 2)));
    }
    if (evidence.empty()) continue;
    report.findings.push_back(
        {"data_shift", cat(id.name(), " has shifted: ", evidence), id.model, slice, id.feature});
  }
  if (report.findings.empty()) {
    report.findings.push_back(
        {"no_data_shift",
         unclear ? "there is no clear shift in the data, but with so few rows noise could hide one"
         : crowded.empty() ? "there is no material shift in the data"
                           : "there is no clear shift in the data"});
  }
  for (const std::size_t variable : crowded) {
    const VariableId& id = ids[variable];
    report.findings.push_back(
        {"shift_unknown",
         cat(id.name(), " has too many distinct values to tell a shift from noise; group them"),
         id.model, std::nullopt, id.feature});
  }
}

}  // namespace

Report drift(const Session& session, const Drift& input, const Options& options) {
  if (input.bins < 2 || input.bins > kMaxBins)
    throw InputError(cat("the number of bins must be from 2 to ", kMaxBins), "check `bins`");
  Problem reference = problem_of(input.reference);
  Problem current = problem_of(input.current);
  check_alike(reference, current);
  const bool labelled = !current.labels.empty();
  if (!labelled && std::any_of(options.metrics.begin(), options.metrics.end(),
                               [](const std::string& name) { return name != "default"; }))
    throw InputError("metrics need labels", "pass `label`");
  std::optional<std::string> window;
  if (input.window) {
    add_window(*input.window, current);
    window = input.window->name;
  }

  Variables old_variables(reference);
  Variables new_variables(current);
  const std::vector<Mismatch> mismatches =
      agree_on_kinds(old_variables.problem, new_variables.problem);
  PreparedData before = on_input(
      0, "reference", [&] { return prepare(session.workspace, old_variables.problem, options); });
  PreparedData after = on_input(
      1, "current", [&] { return prepare(session.workspace, new_variables.problem, options); });

  if (window && after.slicings.back().size > kMaxWindows) {
    throw InputError(
        cat("there are ", after.slicings.back().size, " windows, and the limit is ", kMaxWindows),
        "make `window` a day or a week, for example with `slice_expr`");
  }

  if (before.time) {
    join_periods(static_cast<double>(before.periods->size) / periods_per_block(before), before);
    join_periods_like(before, after);
  }

  Report report = empty_report(after);
  report.analysis = Analysis::Drift;
  report.task = current.task;
  for (std::size_t model = 0; model < current.models.size(); ++model)
    report.models.push_back({model_name(current, model), {}});
  for (const Warning& warning : before.warnings)
    report.warnings.push_back({warning.code, "in the reference, " + warning.message});
  for (const Mismatch& mismatch : mismatches)
    convert_mismatch(mismatch, before, after, report.warnings);
  agree_on_spellings(before, after);

  const std::size_t variables = after.features.size();
  double slices = 0;
  for (const Slicing& slicing : after.slicings) slices += static_cast<double>(slicing.size);
  if (slices * static_cast<double>(std::max<i64>(3 * static_cast<i64>(variables), input.bins)) >
      kMaxResults)
    throw InputError(cat("there are too many slices and windows: ", slices),
                     "ask for fewer `slices`, or a longer `window`");
  const double share = labelled ? 0.3 : 1;
  std::vector<MeasuredVariable> measured;
  for (std::size_t index = 0; index < after.slicings.size(); ++index) {
    const Slicing& old_slicing = before.slicings[index < before.slicings.size() ? index : 0];
    SlicedData old_side(before, old_slicing);
    SlicedData new_side(after, after.slicings[index]);
    const std::vector<i64> matches = match_slices(old_slicing, after.slicings[index], window);
    for (std::size_t variable = 0; variable < variables; ++variable) {
      const std::vector<double> moves =
          material_moves(reference, old_side, variable, old_variables.ids[variable]);
      for (i32 own = 0; std::vector<Distance> & distances :
                        distances_of(old_side, new_side, variable, matches, input.bins)) {
        measured.push_back({variable, static_cast<i32>(report.slices.size()) + own,
                            std::move(distances),
                            matches[own] >= 0 ? moves[matches[own]] : kInfinity});
        ++own;
      }
      session.advance(share * static_cast<double>(index * variables + variable + 1) /
                      static_cast<double>(after.slicings.size() * variables));
    }
    report.slices.insert(report.slices.end(), new_side.slices.begin(), new_side.slices.end());
  }
  add_results(measured, new_variables.ids, options.bootstrap.confidence, report);
  mark_slices_for_gates(options.for_gates, report);
  read_distances(std::move(measured), new_variables.ids, options.bootstrap.confidence,
                 labelled ? kShareOfShifts : 1, report);
  fill_slices(every_slice(new_variables.problem, before, after, report.warnings),
              "the current data has no rows here", report);

  if (labelled) {
    reference.features.clear();
    current.features.clear();
    Report quality = quality_change(session.part(share, 1), reference, current, window,
                                    keys_of(report), options);
    report.classes = quality.classes;
    report.models = quality.models;
    report.time_blocks = quality.time_blocks;
    std::erase_if(report.warnings, is_of_dropped_rows);
    append(std::move(quality), "", report);
  }
  report.findings.push_back(
      {"rule", cat("a shift is a PSI or KS distance of at least ", kMaterialDistance,
                   " or a move of small probabilities by a tenth",
                   labelled ? ", and a loss of quality is 5% more error in the first metric or in "
                              "calibration; both"
                            : "; it",
                   " must exceed noise, allowing for the number of tests")});
  return report;
}

}  // namespace bulkmetrics::host
