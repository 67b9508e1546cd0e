#include "analyses/drift/quality.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analyses/analyses.hpp"
#include "analyses/drift/distances.hpp"
#include "analyses/drift/matching.hpp"
#include "core/text.hpp"
#include "evaluate/caveats.hpp"
#include "evaluate/comparisons.hpp"
#include "evaluate/in_memory.hpp"
#include "evaluate/interval_method.hpp"
#include "evaluate/rare_events.hpp"
#include "evaluate/relative.hpp"
#include "evaluate/serial_errors.hpp"
#include "evaluate/time_blocks.hpp"
#include "evaluate/verdict.hpp"
#include "kernels/metrics/confusion.hpp"
#include "kernels/metrics/probability.hpp"
#include "kernels/metrics/regression.hpp"
#include "metrics/evaluator.hpp"
#include "prepare/prepare.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

/// A change is reported only if it is at least this share of the reference's label rate or error.
constexpr double kMaterialChange = 0.05;
/// Student's t allows for few clusters, but its far tail is no guide with fewer than these.
constexpr double kMinClustersToTest = 3;
/// This is XORed into the reference's seed, so that the two data sets are resampled independently.
constexpr u64 kReferenceSeed = 0x9E3779B97F4A7C15ULL;

/// Evaluates the labels themselves: the share of each class, or the mean target of a regression.
std::unique_ptr<MetricEvaluator> make_labels(const EvaluatorContext& context, ModelData& truth) {
  const PreparedData& data = context.design.data;
  // With labels as predictions, the confusion code counts the classes and can collapse rows.
  truth.predictions = data.stored_labels;
  if (has_classes(data.task)) return make_confusion(context, truth);
  auto evaluator = std::make_unique<SumEvaluator>(context);
  evaluator->add(sum_values(context.design, data.labels()), 1);
  return evaluator;
}

/// The effective rows of a slice and of its rarest class, and its effective clusters.
struct Size {
  double rows = kInfinity;
  double rarest_class_size = kInfinity;
  double clusters = kInfinity;

  double units() const { return std::min(rows, clusters); }
};

struct Evaluated {
  Report report;
  std::vector<Metric> metrics{};     // Of each quantity.
  std::map<SliceKey, Size> sizes{};  // This is empty unless intervals were asked for.

  Size size_of(const Result& result) const {
    const auto found = sizes.find(report.slices[result.slice].key);
    return found == sizes.end() ? Size{} : found->second;
  }
};

/// Returns the classes of `own`, followed by those that only `other` has.
std::vector<std::string> with_classes_of(const PreparedData& own, const PreparedData& other) {
  std::vector<std::string> all = own.classes;
  std::vector<std::string> more = other.classes;
  respell(more, all);
  const std::set<std::string> known(all.begin(), all.end());
  std::copy_if(more.begin(), more.end(), std::back_inserter(all),
               [&](const std::string& name) { return !known.contains(name); });
  return all;
}

Evaluated evaluate_with_labels(const Session& session, PreparedData& data, const Options& options) {
  ModelData truth;
  const CustomMetrics labels{
      {!has_classes(data.task)
           ? custom_metric("label_mean", kernels::RowMean::info, 0, kOfLabels | kUnbounded)
           : custom_metric("label_rate", kernels::LabelRate::info, 0,
                           kOfLabels | kOfOneClass | kBinomial | kPrevalence)},
      [&](const EvaluatorContext& context) { return make_labels(context, truth); }};
  Options all = options;
  if (all.metrics.empty()) all.metrics = {"default"};
  Plan plan = make_plan(data, all, labels);
  plan.curves_only = true;
  Evaluated evaluated{evaluate(session, data, plan, all)};
  for (const Estimand& estimand : plan.estimands) evaluated.metrics.push_back(*estimand.metric);
  // Drift reports changes from the reference in place of the comparisons between models.
  evaluated.report.comparisons.clear();
  std::erase_if(evaluated.report.warnings,
                [](const Warning& warning) { return warning.code == "unreliable_p_values"; });
  if (!has_intervals(options.bootstrap)) return evaluated;
  for (const Slicing& slicing : data.slicings) {
    const SlicedData side(data, slicing);
    for (i64 slice = 0; slice < slicing.size; ++slice)
      evaluated.sizes[slicing.keys[slice]] = {side.rows[slice], side.rarest_class_size[slice],
                                              side.clusters[slice]};
  }
  return evaluated;
}

/// The value or, if its interval allows for a bias, the middle of that.
double centre_of(const Result& result) {
  return result.interval == Interval::Debiased ? (result.low + result.high) / 2 : result.value;
}

/// Computes the change with Zou and Donner's MOVER interval, which combines the limits of two
/// independent estimates and so keeps their asymmetry.
Comparison change_of(const Result& now, const Result* before) {
  Comparison change{{now.model, now.slice, now.quantity}};
  if (before == nullptr) {
    change.note = kNotInReference;
    return change;
  }
  change.value = kernels::difference_of(now.value, before->value);
  if (std::isnan(change.value))
    change.note = std::isnan(now.value) ? now.note : "in the reference, " + before->note;
  if (!now.interval || !before->interval) {
    if (change.note.empty() && now.valid_resamples)
      change.note = now.interval ? "in the reference, " + before->note : now.note;
    return change;
  }
  const double own = centre_of(now);
  const double earlier = centre_of(*before);
  const double centre = kernels::difference_of(own, earlier);
  change.low = std::min(centre - std::hypot(own - now.low, before->high - earlier), change.value);
  change.high = std::max(centre + std::hypot(now.high - own, earlier - before->low), change.value);
  change.interval = Interval::Mover;
  change.condensed = now.condensed || before->condensed;
  change.std_error = std::hypot(now.std_error, before->std_error);
  return change;
}

/// Derives the p-value from the limit on the side of 0, so that it agrees with the interval even
/// where a small window shows no spread of its own.
double p_value_from_limits(const Comparison& change, double centre, double least_error,
                           double freedom, double confidence) {
  const double reach = centre > 0 ? centre - change.low : change.high - centre;
  return p_value_of(centre, std::max(reach / critical_t(confidence, freedom), least_error),
                    freedom);
}

/// If nothing changed, both sides have one spread for each row. A side that happens to hold no
/// outlier understates it, so the larger one is taken.
double error_if_unchanged(const Result& now, double now_size, const Result& before,
                          double before_size) {
  const double spread =
      std::max(now.std_error * std::sqrt(now_size), before.std_error * std::sqrt(before_size));
  return spread * std::sqrt(1 / now_size + 1 / before_size);
}

/// Tells whether there are too few rows to trust the test. Resamples understate the error of a rare
/// class: the AUC of one positive hardly varies among them. Wilson intervals are not affected.
bool is_shaky(const Quantity& quantity, const Result& now, Size now_size, const Result& before,
              Size before_size) {
  if (now.interval == Interval::Wilson && before.interval == Interval::Wilson) return false;
  if (is_below(std::min(now_size.clusters, before_size.clusters), kMinClustersToTest)) return true;
  const double all = std::min(now_size.rows, before_size.rows);
  if (quantity.metric == "label_rate") {
    const auto minority = [](double rate) { return std::min(rate, 1 - rate); };
    return all * std::max(minority(now.value), minority(before.value)) < kReliableTest;
  }
  const bool of_rows = quantity.metric == "accuracy" || quantity.average == Average::Micro ||
                       quantity.average == Average::Weighted ||
                       (quantity.average == Average::Macro && now.interval == Interval::Debiased);
  return (of_rows ? all : std::min(now_size.rarest_class_size, before_size.rarest_class_size)) <
         kReliableTest;
}

void add_changes(const Evaluated& reference, const std::optional<std::string>& window,
                 double confidence, Evaluated& current) {
  Report& report = current.report;
  using Key = std::tuple<i32, SliceKey, std::string, std::optional<std::string>, Average>;
  const auto key_of = [&](const Report& of, const Result& result) {
    const Quantity& quantity = of.quantities[result.quantity];
    return Key{result.model, reference_key(of.slices[result.slice].key, window), quantity.metric,
               quantity.class_, quantity.average};
  };
  std::map<Key, const Result*> earlier;
  for (const Result& result : reference.report.results)
    earlier.emplace(key_of(reference.report, result), &result);
  i64 shaky = 0;
  for (Result& result : report.results) {
    const auto found = earlier.find(key_of(report, result));
    const Result* before = found == earlier.end() ? nullptr : found->second;
    if (before != nullptr) result.reference = before->value;
    Comparison& change = report.comparisons.emplace_back(change_of(result, before));
    if (before != nullptr) set_relative(result.std_error, before->value, before->std_error, change);
    if (before == nullptr || !change.interval) continue;
    const Quantity& quantity = report.quantities[result.quantity];
    const Size now_size = current.size_of(result);
    const Size before_size = reference.size_of(*before);
    const double least_error =
        current.metrics[result.quantity].is(kUnbounded)
            ? error_if_unchanged(result, now_size.units(), *before, before_size.units())
            : 0;
    change.p_value = p_value_from_limits(
        change, kernels::difference_of(centre_of(result), centre_of(*before)), least_error,
        degrees_of_freedom(std::min(now_size.clusters, before_size.clusters)), confidence);
    if (!is_shaky(quantity, result, now_size, *before, before_size)) continue;
    change.p_value = kNaN;
    add_caveat(change, kUnreliablePValue);
    ++shaky;
  }
  adjust_p_values(report);
  if (shaky == 0) return;
  report.warnings.push_back(
      {"unreliable_p_values", cat("for ", counted(shaky, "change"), ", ",
                                  words_for(kUnreliablePValue), ", so no finding rests on it")});
}

/// Returns the reason why a change cannot be tested for a loss of quality, or "" if it can be.
std::string obstacle_to(const Comparison& change, const std::string& metric) {
  if (std::isnan(change.value))
    return cat("the change in ", metric, " is undefined: ", change.note);
  if (has_caveat(change, kUnreliablePValue))
    return cat("there is too little data to tell a loss of quality from noise: a test takes ",
               kReliableTest, " rows, as many of each class, and ", kMinClustersToTest,
               " clusters");
  if (!std::isnan(change.p_adjusted)) return {};
  return change.interval ? cat("the change in ", metric, " has no spread, so it has no test")
                         : "without intervals, a loss of quality cannot be told from noise";
}

/// Adds findings on shifts in the labels, and on each model's first metric that has a direction.
void read_changes(std::span<const Metric> metrics, double confidence, Report& report) {
  std::map<i32, i32> leading;  // This maps each model to the quantity that judges it.
  bool tested = false;
  bool lost = false;
  std::map<std::string, std::vector<const Result*>> untested;  // The key is the reason.
  const auto classes = static_cast<double>(report.classes.size() > 2 ? report.classes.size() : 1);
  // The whole data and its slices are two families of tests. A loss of quality is one of the two
  // ways in which a change can be significant.
  const bool is_sliced = std::ranges::any_of(
      report.slices, [](const Slice& each) { return !each.key.empty() && !each.is_for_gate; });
  const double level = (1 - confidence) / (is_sliced ? 2 : 1);
  const double level_of_loss = std::min(2 * (1 - 2 * kShareOfShifts) * level, 1 - confidence);
  for (std::size_t index = 0; index < report.results.size(); ++index) {
    const Result& result = report.results[index];
    const Comparison& change = report.comparisons[index];
    const Quantity& quantity = report.quantities[result.quantity];
    if (quantity.is_for_gate || report.slices[result.slice].is_for_gate) continue;
    const auto describe = [&](const char* verb) {
      return cat(quantity.metric, quantity.class_ ? " of " + quote(*quantity.class_) : "", verb,
                 rounded(result.reference), " to ", rounded(result.value));
    };
    const Metric& metric = metrics[result.quantity];
    if (metric.is(kOfLabels)) {
      const double scale = quantity.metric == "label_rate"
                               ? std::min(result.reference, 1 - result.reference)
                               : std::abs(result.reference);
      if (change.p_adjusted * classes < kShareOfShifts * level &&
          std::abs(change.value) >= kMaterialChange * scale)
        report.findings.push_back({"label_shift",
                                   "the labels have shifted: " + describe(" went from "), kNoModel,
                                   result.slice});
      continue;
    }
    if (metric.is<kernels::CalibrationRatio>() && change.p_adjusted < kShareOfShifts * level &&
        std::abs(std::log(result.value)) >=
            std::abs(std::log(result.reference)) + kMaterialMiscalibration) {
      lost = true;
      report.findings.push_back({"quality_loss", "calibration is lost: " + describe(" went from "),
                                 result.model, result.slice});
    }
    if (metric.is(kNoDirection) ||
        leading.emplace(result.model, result.quantity).first->second != result.quantity)
      continue;
    if (const std::string obstacle = obstacle_to(change, metric.name); !obstacle.empty()) {
      untested[obstacle].push_back(&result);
      continue;
    }
    tested = true;
    const double worsening = metric.is(kLoss) ? change.value : -change.value;
    const double error = metric.is(kLoss) || metric.info->range.max != 1
                             ? std::abs(result.reference)
                             : 1 - result.reference;
    const bool is_worse = metric.is(kLoss) ? change.low > 0 : change.high < 0;
    if (!(change.p_adjusted < level_of_loss && is_worse && worsening >= kMaterialChange * error))
      continue;
    lost = true;
    report.findings.push_back({"quality_loss", "quality is lost: " + describe(" went from "),
                               result.model, result.slice});
  }
  if (tested && !lost)
    report.findings.push_back({"no_quality_loss", "there is no clear loss of quality"});
  for (const auto& [obstacle, results] : untested) {
    const i64 others = std::ssize(results) - 1;
    report.findings.push_back(
        {"quality_unknown",
         obstacle + (others > 0 ? "; likewise " + counted(others, "other result") : ""),
         results[0]->model, results[0]->slice});
  }
}

}  // namespace

Report quality_change(const Session& session, Problem reference, Problem current,
                      const std::optional<std::string>& window, std::span<const SliceKey> slices,
                      const Options& options) {
  const auto prepared = [&](int input, const Problem& problem) {
    return on_input(input, input == 0 ? "reference" : "current",
                    [&] { return prepare(session.workspace, problem, options); });
  };
  std::optional<PreparedData> new_data(prepared(1, current));
  std::optional<PreparedData> old_data(prepared(0, reference));
  // A class that one side lacks has a rate of 0 there. Class scores fix the classes themselves.
  if (has_class_numbers(current.task) && old_data->classes != new_data->classes &&
      std::all_of(current.models.begin(), current.models.end(),
                  [](const Model& model) { return model.scores.list.empty(); })) {
    const std::vector<std::string> old_classes = with_classes_of(*old_data, *new_data);
    const std::vector<std::string> new_classes = with_classes_of(*new_data, *old_data);
    reference.classes = old_classes;
    current.classes = new_classes;
    old_data.emplace(prepared(0, reference));
    new_data.emplace(prepared(1, current));
  }
  agree_on_spellings(*old_data, *new_data);

  // Drift lists the slices that lost their rows itself.
  old_data->vanished_slices = new_data->vanished_slices = {};
  if (has_intervals(options.bootstrap)) FirstRows(reference, *old_data).warn_if_serial(*old_data);

  Options plain{options.metrics, options.averages, options.bootstrap, options.missing};
  plain.for_gates = options.for_gates;
  plain.better = options.better;
  plain.function = options.function;
  InMemoryAggregator aggregator;
  if (asks_for_defaults(options)) note_rarity(aggregator, *old_data);
  new_data->rare_share = old_data->rare_share;
  plain.bootstrap.seed ^= kReferenceSeed;
  const Evaluated earlier = on_input(
      0, "reference", [&] { return evaluate_with_labels(session.part(0, 0.5), *old_data, plain); });
  plain.bootstrap.seed ^= kReferenceSeed;
  if (old_data->time && old_data->time->is_final) join_periods_like(*old_data, *new_data);
  Evaluated now = on_input(
      1, "current", [&] { return evaluate_with_labels(session.part(0.5, 1), *new_data, plain); });
  Report& report = now.report;
  const Report& before = earlier.report;
  for (std::size_t model = 0; model < report.models.size(); ++model) {
    if (report.models[model].threshold == before.models[model].threshold) continue;
    throw InputError(cat("model ", quote(report.models[model].name),
                         " does not have the same threshold in both data sets"),
                     "if only one has scores outside [0, 1], pass `threshold`");
  }
  for (const Warning& warning : before.warnings)
    report.warnings.push_back({warning.code, "in the reference, " + warning.message});
  fill_slices(slices, "the current data has no labelled rows here", report);
  mark_slices_for_gates(options.for_gates, report);
  add_changes(earlier, window, options.bootstrap.confidence, now);
  read_changes(now.metrics, options.bootstrap.confidence, report);
  return std::move(report);
}

}  // namespace bulkmetrics::host
