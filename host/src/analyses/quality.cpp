#include "analyses/quality.hpp"

#include <map>
#include <tuple>

#include "analyses/analyses.hpp"
#include "analyses/distances.hpp"
#include "families/family.hpp"
#include "statistics.hpp"
#include "text.hpp"

namespace bulkmetrics::host {
namespace {

/// A change matters from this share of the reference's label rate, or of its error.
constexpr double kMaterialChange = 0.05;
/// Turns the seed into another, so that the two data sets share no draws.
constexpr u64 kReferenceSeed = 0x9E3779B97F4A7C15ULL;

/// The share of each class, or the mean target.
class LabelFamily final : public Family {
 public:
  explicit LabelFamily(Design& design) : design_(design) {
    const Data& data = design.data;
    // A confusion matrix of the labels with themselves holds the classes, and can collapse.
    if (data.task == Task::Regression) return;
    truth_.predictions = data.labels;
    confusion_ = make_confusion({design, truth_, {}});
  }

  i64 cells_per_slice() const override { return design_.data.columns(); }

  Formula tally(Range slices, const Resampling& resampling) override {
    if (!confusion_) {
      return [table = sum_slices(design_, design_.by_slice(), slices, {.a = design_.data.labels},
                                 design_.units(), resampling)](const Target& /*target*/, i64 slice,
                                                               i64 lane) {
        return finite(
            ratio(table.at(slice, 0, lane).of[1], table.at(slice, 0, lane).of[0], kNoWeight));
      };
    }
    return [this, outcomes = confusion_->tally(slices, resampling)](Target target, i64 slice,
                                                                    i64 lane) {
      const auto count = [&](const Metric& metric) {
        target.metric = &metric;
        return outcomes(target, slice, lane).number;
      };
      const double with = count(with_);
      return proportion(with, with + count(without_), kNoWeight);
    };
  }

 private:
  Design& design_;
  ModelData truth_;
  std::unique_ptr<Family> confusion_;
  Metric with_ = parse_metric("tp");
  Metric without_ = parse_metric("tn");
};

bool is_of_labels(const std::string& metric) { return metric.starts_with("label_"); }

Report evaluate_with_labels(const Session& session, const Problem& problem,
                            const Options& options) {
  Data data = prepare(session.workspace, problem, options.missing);
  const OwnMetrics labels{
      {data.task == Task::Regression
           ? own_metric("label_mean", 0, kOfLabels | kUnbounded)
           : own_metric("label_rate", 0, kOfLabels | kOfOneClass | kProportion | kPrevalence)},
      [](const Context& context) { return std::make_unique<LabelFamily>(context.design); }};
  Options all = options;
  if (all.metrics.empty()) all.metrics = {"default"};
  Plan plan = make_plan(data, all, labels);
  plan.curves_only = true;
  return evaluate(session, data, plan, all);
}

/// Zou and Donner's MOVER: the difference of independent estimates takes its limits from theirs,
/// and so keeps their asymmetry.
Comparison change_of(const Result& now, const Result* before) {
  Comparison change{{now.model, now.slice, now.quantity}};
  if (before == nullptr) {
    change.note = kNotInReference;
    return change;
  }
  change.value = difference_of(now.value, before->value);
  if (std::isnan(change.value))
    change.note = std::isnan(now.value) ? now.note : "in the reference, " + before->note;
  if (!now.interval || !before->interval) return change;
  change.low = change.value - std::hypot(now.value - now.low, before->high - before->value);
  change.high = change.value + std::hypot(now.high - now.value, before->value - before->low);
  change.interval = Interval::Mover;
  change.std_error = std::hypot(now.std_error, before->std_error);
  return change;
}

/// From the limit on the side of 0, so that it agrees with the interval even where a small window
/// shows no spread of its own.
double p_value_from_limits(const Comparison& change, double confidence) {
  const double reach = change.value > 0 ? change.value - change.low : change.high - change.value;
  return p_value_of(change.value, reach / critical_z(confidence));
}

void add_changes(const Report& reference, const std::optional<std::string>& window,
                 double confidence, Report& report) {
  using Key = std::tuple<i32, SliceKey, std::string, std::optional<std::string>, Average>;
  const auto key_of = [&](const Report& of, const Result& result) {
    const Quantity& quantity = of.quantities[result.quantity];
    return Key{result.model, reference_key(of.slices[result.slice].key, window), quantity.metric,
               quantity.label, quantity.average};
  };
  std::map<Key, const Result*> earlier;
  for (const Result& result : reference.results)
    earlier.emplace(key_of(reference, result), &result);
  report.comparisons.clear();
  for (Result& result : report.results) {
    const auto found = earlier.find(key_of(report, result));
    const Result* before = found == earlier.end() ? nullptr : found->second;
    if (before != nullptr) result.reference = before->value;
    Comparison& change = report.comparisons.emplace_back(change_of(result, before));
    change.p_value = p_value_from_limits(change, confidence);
  }
  adjust_p_values(report);
}

/// Judges the labels, and each model by its first metric.
void read_changes(double confidence, Report& report) {
  std::map<i32, i32> leading;  // The quantity of each model.
  bool tested = false;
  bool lost = false;
  const auto classes = static_cast<double>(report.classes.size() > 2 ? report.classes.size() : 1);
  for (std::size_t index = 0; index < report.results.size(); ++index) {
    const Result& result = report.results[index];
    const Comparison& change = report.comparisons[index];
    const Quantity& quantity = report.quantities[result.quantity];
    const auto describe = [&](const char* verb) {
      return cat(quantity.metric, quantity.label ? " of " + quote(*quantity.label) : "", verb,
                 rounded(result.reference), " to ", rounded(result.value));
    };
    if (is_of_labels(quantity.metric)) {
      const double scale = quantity.metric == "label_rate"
                               ? std::min(result.reference, 1 - result.reference)
                               : std::abs(result.reference);
      if (change.p_adjusted * classes < 1 - confidence &&
          std::abs(change.value) >= kMaterialChange * scale)
        report.findings.push_back({"label_shift",
                                   "the labels have shifted: " + describe(" went from "), kNoModel,
                                   result.slice});
      continue;
    }
    const Metric metric = parse_metric(quantity.metric);
    if (metric.is(kCount) ||
        leading.emplace(result.model, result.quantity).first->second != result.quantity)
      continue;
    tested = tested || !std::isnan(change.p_adjusted);
    const double worsening = metric.is(kLoss) ? change.value : -change.value;
    const double error = metric.is(kLoss) ? result.reference : 1 - result.reference;
    if (!(change.p_adjusted < 1 - confidence && worsening >= kMaterialChange * error)) continue;
    lost = true;
    report.findings.push_back({"quality_loss", "quality is lost: " + describe(" went from "),
                               result.model, result.slice});
  }
  if (!lost) {
    report.findings.push_back(
        tested ? Finding{"no_quality_loss", "there is no clear loss of quality"}
               : Finding{"quality_unknown",
                         "without intervals, a loss of quality cannot be told from noise"});
  }
}

}  // namespace

SliceKey reference_key(const SliceKey& current, const std::optional<std::string>& window) {
  return current.size() == 1 && current[0].first == window ? SliceKey{} : current;
}

Report quality_change(const Session& session, const Problem& reference, const Problem& current,
                      const std::optional<std::string>& window, const Options& options) {
  Options plain{options.metrics, options.averages, options.bootstrap, options.missing};
  Report report = on_input(
      1, "current", [&] { return evaluate_with_labels(session.part(0, 0.5), current, plain); });
  plain.bootstrap.seed ^= kReferenceSeed;
  const Report before = on_input(
      0, "reference", [&] { return evaluate_with_labels(session.part(0.5, 1), reference, plain); });
  for (std::size_t model = 0; model < report.models.size(); ++model) {
    if (report.models[model].threshold == before.models[model].threshold) continue;
    throw InputError(cat("model ", quote(report.models[model].name),
                         " does not have the same threshold in both data sets"),
                     "if only one has scores outside [0, 1], pass `threshold`");
  }
  for (const Warning& warning : before.warnings)
    report.warnings.push_back({warning.code, "in the reference, " + warning.message});
  std::erase_if(report.warnings,
                [](const Warning& warning) { return warning.code == "unreliable_p_values"; });
  report.weakest_slices.clear();
  add_changes(before, window, options.bootstrap.confidence, report);
  read_changes(options.bootstrap.confidence, report);
  return report;
}

}  // namespace bulkmetrics::host
