// Computes learning and validation curves by making a slice for each parameter value and split, and
// reports whether the models overfit or underfit.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "analyses/analyses.hpp"
#include "core/text.hpp"
#include "evaluate/caveats.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

// These limits are in units of skill, which is 0 for chance and 1 for a perfect model.
constexpr double kWideSkillGap = 0.1;
constexpr double kLowSkill = 0.5;

constexpr std::array<const char*, 2> kSplits = {"train", "validation"};

/// Returns 0 for training rows and 1 for held-out rows.
int split_of(const std::optional<std::string>& value) {
  const std::string word = lowercase(value.value_or(""));
  if (word == "train" || word == "training") return 0;
  if (word == "validation" || word == "valid" || word == "val" || word == "dev" || word == "test")
    return 1;
  throw InputError(cat("the split column has ", value ? quote(*value) : "a missing value"),
                   "give `split` the values train and validation");
}

/// One parameter value on the curve. `slices[split]` lists one slice for each fold.
struct Point {
  std::string value;
  std::array<std::vector<i64>, 2> slices{};
};

std::vector<Point> points_of(const std::vector<SliceKey>& keys, Analysis analysis) {
  std::vector<Point> points;
  std::array<std::optional<std::string>, 2> spellings;
  for (i64 slice = 0; slice < std::ssize(keys); ++slice) {
    for (const auto& [column, value] : keys[slice]) {
      if (!value) throw InputError(cat("column ", quote(column), " has a missing value"));
    }
    const std::string& value = *keys[slice][0].second;
    const double number = parse_number(value);
    if (analysis == Analysis::LearningCurve && !(number > 0 && number < kInfinity))
      throw InputError(cat(quote(value), " is not a training size"), "check `size`");
    const std::optional<std::string>& spelling = keys[slice][1].second;
    const int split = split_of(spelling);
    if (spellings.at(split).value_or(*spelling) != spelling) {
      throw InputError(
          cat("the split column has both ", quote(*spellings.at(split)), " and ", quote(*spelling)),
          "keep one of them, for example with `where`");
    }
    spellings.at(split) = spelling;
    if (points.empty() || points.back().value != value) points.push_back({value});
    points.back().slices.at(split).push_back(slice);
  }
  for (const Point& point : points) {
    for (const int split : {0, 1}) {
      if (point.slices.at(split).empty())
        throw InputError(cat("there are no ", kSplits.at(split), " rows for ", keys[0][0].first,
                             "=", point.value));
    }
  }
  return points;
}

/// Tells whether every fold holds out one row, in which case few metrics are defined per fold.
bool leaves_one_out(const PreparedData& data, const std::vector<Point>& points) {
  const Slicing& slicing = data.slicings.back();
  const std::vector<i64> rows =
      data.backend()
          .count({.rows = data.rows, .slice = slicing.of_row.data(), .slices = slicing.size},
                 nullptr)
          .to_host();
  return std::all_of(points.begin(), points.end(), [&](const Point& point) {
    return std::all_of(point.slices[1].begin(), point.slices[1].end(),
                       [&](i64 slice) { return rows[slice] == 1; });
  });
}

/// Drops the training intervals: pooled folds repeat each row, which would make them too narrow.
void explain_pooling(Report& report) {
  for (Result& result : report.results) {
    if (result.slice % 2 != 0) continue;
    result.low = result.high = result.std_error = kNaN;
    result.interval.reset();
    result.valid_resamples.reset();
    result.condensed = false;
    append_note(result.note, "the folds repeat its rows, so it has no interval");
  }
  report.warnings.push_back({"leave_one_out",
                             "each fold holds out one row, so the folds are pooled, and training "
                             "values have no interval"});
}

Result mean_over_folds(const Report& report, const Plan& plan, const std::vector<i64>& slices,
                       i64 slot, double confidence) {
  const i64 width = plan.results.size;
  std::vector<double> values;
  std::vector<double> unweighted;
  for (const i64 slice : slices) {
    values.push_back(value_in_mean(report.results[slice * width + slot]));
    unweighted.push_back(report.results[slice * width + slot].unweighted);
  }
  const kernels::Replicates<> folds = replicates_of(values);
  const Result& first = report.results[slices[0] * width + slot];
  Result mean{{first.model, 0, first.quantity, folds.mean()}, replicates_of(unweighted).mean()};
  mean.note = folds.valid() == 0 ? first.note : "mean over " + counted(folds.valid(), "fold");
  if (folds.valid() == 1) append_note(mean.note, "an interval needs two");
  if (folds.valid() < 2) return mean;
  const auto count = static_cast<double>(folds.valid());
  mean.std_error = folds.std_error() / std::sqrt(count);
  const Limits limits = student_limits(mean.value, mean.std_error, count - 1, confidence);
  const kernels::ValueRange range = plan.estimands[first.quantity].metric->info->range;
  if (mean.std_error == 0) {
    append_note(mean.note, "equal values cannot show how far it varies");
    return mean;
  }
  mean.low = std::max(limits.low, range.min);
  mean.high = std::min(limits.high, range.max);
  mean.interval = Interval::StudentT;
  return mean;
}

/// Merges the folds, so that the report's slice 2 * point + split holds that point and split.
void reduce_to_points(const std::vector<Point>& points, const std::string& parameter,
                      const Plan& plan, bool by_fold, double confidence, Report& report) {
  const i64 width = plan.results.size;
  std::vector<Slice> slices;
  std::vector<Result> results;
  for (const Point& point : points) {
    for (const int split : {0, 1}) {
      const std::vector<i64>& parts = point.slices.at(split);
      Slice& slice =
          slices.emplace_back(Slice{{{parameter, point.value}, {"split", kSplits.at(split)}}});
      for (const i64 part : parts) {
        slice.rows += report.slices[part].rows;
        slice.weight += report.slices[part].weight;
      }
      for (i64 slot = 0; slot < width; ++slot) {
        results.push_back(by_fold ? mean_over_folds(report, plan, parts, slot, confidence)
                                  : report.results[parts[0] * width + slot]);
        results.back().slice = static_cast<i32>(slices.size() - 1);
      }
    }
  }
  report.slices = std::move(slices);
  report.results = std::move(results);
}

/// Rescales a metric so that chance is 0 and a perfect model is 1, whatever the data.
struct Skill {
  const char* metric;
  const char* formula;
  double scale;

  double of(double value) const { return 1 - scale * (1 - value); }
};

Skill skill_for(const Problem& problem) {
  if (!has_classes(problem.task)) return {"r2", "r2", 1};
  const bool scored = std::all_of(problem.models.begin(), problem.models.end(),
                                  [](const Model& model) { return !model.scores.list.empty(); });
  return scored ? Skill{"roc_auc", "2 roc_auc - 1", 2} : Skill{"cohen_kappa", "cohen_kappa", 1};
}

/// One model's results of one quantity along the curve.
struct Line {
  const Report& report;
  i64 width;
  i64 slot;

  i64 size() const { return std::ssize(report.slices) / 2; }
  const Result& train(i64 point) const { return report.results[2 * point * width + slot]; }
  const Result& validation(i64 point) const {
    return report.results[(2 * point + 1) * width + slot];
  }

  Finding finding(const char* code, i64 point, const std::string& text) const {
    const Result& result = validation(point);
    const auto& [column, value] = report.slices[result.slice].key[0];
    return {code, cat("at ", column, "=", *value, " ", text), result.model, result.slice};
  }
};

Finding read_fit(const Line& line, i64 point, const Skill& skill) {
  const Result& train = line.train(point);
  const Result& validation = line.validation(point);
  // Folds put a model that has learnt nothing below chance, which is no sign of overfitting.
  const auto held_out = [&](double value) { return std::max(skill.of(value), 0.0); };
  const double gap = skill.of(train.value) - held_out(validation.value);
  if (std::isnan(gap))
    return line.finding("fit_unknown", point, cat(skill.metric, " is undefined"));
  // Overfitting scatters the folds, so a full interval would hide it. Use one standard error.
  const bool by_fold = validation.interval == Interval::StudentT || validation.std_error == 0;
  const double fall = by_fold ? train.std_error : train.value - train.low;
  const double best = by_fold ? validation.value + validation.std_error : validation.high;
  // Scatter below chance, however wide, does not narrow the gap.
  const double noise =
      std::hypot(skill.scale * std::fmax(fall, 0.0), held_out(best) - held_out(validation.value));
  const std::string skills =
      cat(": skill is ", rounded(skill.of(train.value), 3), " in training and ",
          rounded(skill.of(validation.value), 3), " in validation");
  if (gap > kWideSkillGap && gap <= noise)
    return line.finding("fit_unknown", point, "there are too few rows to tell" + skills);
  if (gap > kWideSkillGap) return line.finding("overfitting", point, "the model overfits" + skills);
  if (skill.of(train.value) < kLowSkill)
    return line.finding("underfitting", point,
                        "the model underfits, or its features say little" + skills);
  return line.finding("good_fit", point, "the model neither overfits nor underfits" + skills);
}

void choose_value(const Line& line, const Metric& metric, Simpler simpler,
                  std::vector<Finding>& findings) {
  const double sign = metric.is(kLoss) ? -1 : 1;
  const auto merit = [&](i64 point) {
    return std::fmax(sign * line.validation(point).value, -kInfinity);
  };
  const i64 last = line.size() - 1;
  const double rise = sign * (line.train(last).value - line.train(0).value);
  if (simpler == Simpler::Auto && std::abs(rise) > 0)
    simpler = rise > 0 ? Simpler::Lower : Simpler::Higher;
  const auto by_complexity = [&](i64 step) {
    return simpler == Simpler::Higher ? last - step : step;
  };

  i64 best = by_complexity(0);
  for (i64 step = 1; step <= last; ++step) {
    if (merit(by_complexity(step)) > merit(best)) best = by_complexity(step);
  }
  const Result& top = line.validation(best);
  if (std::isnan(top.value)) return;
  findings.push_back(line.finding(
      "best_value", best, cat("validation ", metric.name, " is best: ", rounded(top.value))));
  if (std::isnan(top.std_error) || (simpler == Simpler::Auto && last > 0)) {
    findings.push_back(
        {"no_one_standard_error",
         std::isnan(top.std_error)
             ? "the one-standard-error choice needs `resamples` or several folds"
             : "the one-standard-error choice needs `simpler`, since both ends train equally well",
         top.model});
    return;
  }
  i64 step = 0;
  while (merit(by_complexity(step)) < merit(best) - top.std_error) ++step;
  findings.push_back(line.finding(
      "one_standard_error", by_complexity(step),
      cat("the model is the simplest within one standard error (", rounded(top.std_error, 2),
          ") of the best: ", rounded(line.validation(by_complexity(step)).value), "; ",
          simpler == Simpler::Higher ? "higher" : "lower", " values count as simpler")));
}

void read_curves(const Plan& plan, const Skill& skill, Simpler simpler, Report& report) {
  const bool learning = report.analysis == Analysis::LearningCurve;
  for (const std::vector<i64>& slots : plan.results.of) {
    // Finds the first estimand that this model has and whose metric passes `test`.
    const auto first = [&](const auto& test) {
      std::size_t estimand = 0;
      while (slots[estimand] < 0 || !test(*plan.estimands[estimand].metric)) ++estimand;
      return estimand;
    };
    const std::size_t judged =
        first([&](const Metric& metric) { return metric.name == skill.metric; });
    const Line line{report, plan.results.size, slots[judged]};
    for (i64 point = learning ? line.size() - 1 : 0; point < line.size(); ++point)
      report.findings.push_back(read_fit(line, point, skill));
    if (learning) continue;
    const std::size_t leading =
        first([](const Metric& metric) { return !metric.is(kNoDirection); });
    choose_value({report, plan.results.size, slots[leading]}, *plan.estimands[leading].metric,
                 simpler, report.findings);
  }
  report.findings.push_back(
      {"rule", cat("skill is ", skill.formula,
                   "; a model overfits if training skill leads by more than ", kWideSkillGap,
                   " and by more than noise, and otherwise underfits if training skill is below ",
                   kLowSkill)});
}

}  // namespace

Report trial_curve(const Session& session, const Trials& trials, Analysis analysis,
                   const Options& options) {
  Problem problem = problem_of(trials.input);
  Rows& rows = problem.rows;
  if (!rows.slices.empty())
    throw InputError("a curve is of all rows", "use `where` in place of `slices`");
  const std::string parameter = trials.parameter.name;
  if (parameter == "split") throw InputError("the parameter cannot be named \"split\"");
  Columns crossed{trials.parameter, trials.split.named("split")};
  for (auto [column, name] :
       {std::pair{&rows.repeat, "repeat of the folds"}, {&rows.fold, "fold of the rows"}}) {
    if (*column) crossed.list.push_back(std::exchange(*column, {})->named(name));
  }
  const bool has_folds = crossed.list.size() > 2;
  rows.slices = {std::move(crossed)};
  std::optional<PreparedData> data(prepare(session.workspace, problem, options));
  std::vector<Point> points = points_of(data->slicings.back().keys, analysis);
  const bool by_fold = has_folds && !leaves_one_out(*data, points);
  if (has_folds && !by_fold) {
    rows.slices[0].list.resize(2);
    data.emplace(prepare(session.workspace, problem, options));
    points = points_of(data->slicings.back().keys, analysis);
  }
  data->slicings.erase(data->slicings.begin());  // Training and validation rows are never pooled.

  const Skill skill = skill_for(problem);
  Options plain{.metrics = options.metrics,
                .averages = options.averages,
                .bootstrap = options.bootstrap,
                .better = options.better,
                .function = options.function};
  if (plain.metrics.empty()) plain.metrics = {"default"};
  std::replace(
      plain.metrics.begin(), plain.metrics.end(), std::string("default"),
      std::string(has_classes(problem.task) && skill.scale == 1 ? "accuracy" : skill.metric));
  plain.metrics.emplace_back(skill.metric);
  if (by_fold) plain.bootstrap = {.resamples = 0, .confidence = options.bootstrap.confidence};
  Plan plan = make_plan(*data, plain);
  plan.concludes = false;
  plan.curves_only = true;
  Report report = evaluate(session, *data, plan, plain);

  report.analysis = analysis;
  report.comparisons.clear();
  reduce_to_points(points, parameter, plan, by_fold, options.bootstrap.confidence, report);
  if (has_folds && !by_fold) explain_pooling(report);
  read_curves(plan, skill, trials.simpler, report);
  return report;
}

}  // namespace bulkmetrics::host
