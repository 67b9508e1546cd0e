#include "evaluate/evaluate.hpp"

#include <algorithm>
#include <cmath>

#include "core/label_key.hpp"
#include "core/text.hpp"
#include "evaluate/bootstrap.hpp"
#include "evaluate/comparisons.hpp"
#include "evaluate/figures.hpp"
#include "evaluate/folds.hpp"
#include "evaluate/gaps.hpp"
#include "evaluate/groups.hpp"
#include "evaluate/in_memory.hpp"
#include "evaluate/leaderboard.hpp"
#include "evaluate/macro_means.hpp"
#include "evaluate/rare_events.hpp"
#include "evaluate/relative.hpp"
#include "evaluate/serial_errors.hpp"
#include "evaluate/time_blocks.hpp"
#include "evaluate/verdict.hpp"
#include "evaluate/warnings.hpp"
#include "evaluate/weakest_slices.hpp"
#include "kernels/metrics/regression.hpp"
#include "prepare/prepare.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {
namespace {

Report start_report(PreparedData& data, const Plan& plan) {
  Report report = empty_report(data);
  for (const Estimand& estimand : plan.estimands) {
    Quantity& quantity =
        report.quantities.emplace_back(Quantity{estimand.metric->name, {}, estimand.average});
    quantity.is_for_gate = estimand.metric->is_for_gate;
    if (estimand.label >= 0) quantity.class_ = data.classes[estimand.label];
  }
  const bool needs_keys =
      !plan.custom.metrics.empty() || std::ranges::any_of(plan.metrics, [](const Metric& metric) {
        return metric.takes(Pass::Function);
      });
  for (Slicing& slicing : data.slicings) {
    report.slices.reserve(report.slices.size() + slicing.size);
    for (SliceKey& key : slicing.keys) {
      // An analysis or a function may still need the keys. Otherwise they move, as there can be
      // millions.
      report.slices.push_back(slicing.is_folds ? Slice{.fold = name_of_fold(key)}
                              : needs_keys     ? Slice{key}
                                               : Slice{std::move(key)});
    }
  }
  report.results.resize(report.slices.size() * plan.results.size);
  report.comparisons.resize(report.slices.size() * plan.comparisons.size);
  return report;
}

/// Adds the majority-class baseline to an accuracy, and notes how the weights changed its value.
void explain_accuracy(const SlicingJob& job, const Slice& slice, i64 index, Result& result) {
  if (std::isnan(result.value)) return;
  if (job.data.weights && !job.data.has_training_runs()) {
    const auto rows = static_cast<double>(slice.rows);
    append_note(result.note, cat("correct rows ", std::round(result.unweighted * rows), "/", rows,
                                 " = ", rounded(result.unweighted), ", correct weight ",
                                 rounded(result.value * slice.weight, 10), "/",
                                 rounded(slice.weight, 10), " = ", rounded(result.value)));
  }
  if (has_flag_per_class(job.data.task)) return;
  double largest = 0;
  for (i64 label = 0; label < job.sample_sizes.classes(); ++label) {
    largest = std::max(largest, job.sample_sizes.of_class(index, label).weight);
  }
  result.majority_baseline = largest / job.sample_sizes.total(index).weight;
  append_note(result.note, "majority-class baseline " + rounded(result.majority_baseline));
}

/// Adds to each undefined MAPE how many labels are 0. They are counted only if there is one.
void explain_mape(const SlicingJob& job, std::span<Result> results) {
  const auto needs_count = [&](const Result& result) {
    return std::isnan(result.value) &&
           job.plan.estimands[result.quantity].metric->is<kernels::MeanAbsolutePercentageError>();
  };
  if (std::ranges::none_of(results, needs_count)) return;
  SamplingDesign plain(job.data, job.design.slicing, {.resamples = 0}, false);
  const RowSums sums =
      job.aggregator.sum(plain, job.data.models[0], {.terms = TermKind::ZeroTargets});
  const SumTable counts = sums({0, plain.slicing.size}, {}).to_host();
  for (Result& result : results) {
    if (counts.sums.empty() || !needs_count(result)) continue;
    const Sums& rows = counts.at(result.slice - job.first_slice, 0, 0);
    if (rows.of[1] > 0)
      append_note(result.note, cat("the label is 0 in ", rows.of[1], " of ", rows.of[0], " rows"));
  }
}

void describe_slices(const SlicingJob& job, Report& report) {
  const i64 width = job.plan.results.size;
  explain_mape(
      job,
      std::span(report.results).subspan(job.first_slice * width, job.design.slicing.size * width));
  for (i64 index = 0; index < job.design.slicing.size; ++index) {
    Slice& slice = report.slices[job.first_slice + index];
    slice.rows = static_cast<i64>(job.sample_sizes.total(index).rows);
    slice.weight = job.design.unscale(job.sample_sizes.total(index).weight);
    for (Result& result :
         std::span(report.results).subspan((job.first_slice + index) * width, width)) {
      if (job.plan.estimands[result.quantity].metric->info->name == "accuracy") {
        explain_accuracy(job, slice, index, result);
      }
    }
  }
}

constexpr const char* kRepeatedRows = "repeats reuse rows, so a pooled interval needs `cluster`";

void explain_missing_intervals(Report& report) {
  for (Result& result : report.results) {
    if (!report.slices[result.slice].fold) append_note(result.note, kRepeatedRows);
  }
  for (Comparison& comparison : report.comparisons) {
    if (!comparison.interval) append_note(comparison.note, kRepeatedRows);
  }
  report.warnings.push_back({"repeats_need_cluster", kRepeatedRows});
}

/// Compares the slices of each slicing with each other, and concludes for all of them together.
class SliceFindings {
 public:
  explicit SliceFindings(const Options& options) : options_(options), gaps_(options) {}

  /// The whole data must come first.
  void consider(const SlicingJob& job, Report& report) {
    if (job.design.slicing.is_whole()) whole_ = job.details;
    if (job.design.slicing.is_whole() || whole_.empty()) return;
    if (!report.slices[job.first_slice].is_for_gate) weakest_.consider(job, report, whole_);
    if (options_.gaps) gaps_.consider(job, report, whole_);
  }

  std::span<const ResultDetail> whole() const { return whole_; }

  void conclude(Report& report) {
    const double family =
        static_cast<double>(weakest_.tests() + gaps_.tests()) / share_for_slices(report);
    weakest_.conclude(options_.bootstrap, family, report);
    gaps_.conclude(family, report);
  }

 private:
  const Options& options_;
  std::vector<ResultDetail> whole_;
  WeakestSlices weakest_;
  Gaps gaps_;
};

/// The blocks of time get draws of their own, or block 1 would move with cluster 1.
std::optional<TimeDesign> time_beside(const SamplingDesign& design, Aggregator& aggregator) {
  constexpr u64 kSeedOfTime = 0xA0761D6478BD642FULL;
  if (!design.data.periods || design.is_by_time() || !design.is_resampled()) return std::nullopt;
  Bootstrap settings = design.bootstrap;
  settings.seed ^= kSeedOfTime;
  TimeDesign time{{design.data, design.slicing, settings, true, true}};
  time.sample_sizes = aggregator.sample_sizes(time.design);
  return time;
}

}  // namespace

Report empty_report(const PreparedData& data) {
  Report report;
  report.task = data.task;
  report.weighted = data.weights.has_value();
  report.classes = data.classes;
  report.warnings = data.warnings;
  for (const ModelData& model : data.models)
    report.models.push_back(
        {model.name, model.threshold, data.has_training_runs() ? std::ssize(model.runs()) : 0});
  if (data.time && data.time->is_final)
    report.time_blocks = {data.periods->size,
                          data.time->span / static_cast<double>(data.periods->size)};
  return report;
}

void append(Report part, std::string_view prefix, Report& report) {
  const auto slices = static_cast<i32>(report.slices.size());
  const auto quantities = static_cast<i32>(report.quantities.size());
  const auto move = [](auto& from, auto& to) {
    std::move(from.begin(), from.end(), std::back_inserter(to));
  };
  const auto renumber = [&](Estimate& estimate) {
    estimate.slice += slices;
    estimate.quantity += quantities;
  };
  std::for_each(part.results.begin(), part.results.end(), renumber);
  std::for_each(part.comparisons.begin(), part.comparisons.end(), renumber);
  for (Finding& finding : part.findings) {
    if (finding.slice) *finding.slice += slices;
  }
  for (Warning& warning : part.warnings) warning.message.insert(0, prefix);
  move(part.slices, report.slices);
  move(part.quantities, report.quantities);
  move(part.results, report.results);
  move(part.comparisons, report.comparisons);
  move(part.findings, report.findings);
  move(part.warnings, report.warnings);
  move(part.vanished_slices, report.vanished_slices);
}

Report evaluate(const Session& session, PreparedData& data, Aggregator& aggregator,
                const Plan& plan, const Options& options) {
  for (i64 label = 0;
       options.ignore_label && has_class_numbers(data.task) && label < data.columns(); ++label) {
    if (label_key(data.classes[label]) == label_key(*options.ignore_label))
      data.ignored_class = label;
  }
  if (data.time && !data.time->is_final && options.bootstrap.resamples > 0)
    join_periods(static_cast<double>(data.periods->size) /
                     periods_per_block(session, data, aggregator, plan, options.for_gates),
                 data);
  Report report = start_report(data, plan);
  report.min_rows = options.min_rows;
  mark_slices_for_gates(options.for_gates, report);
  const bool reuses_rows = !data.repeat_of_fold.empty() && data.repeat_of_fold.back() > 0 &&
                           !data.clusters && !data.time;
  // Each slicing is needed only in its turn, unless an analysis goes on with the rows.
  const bool saves_memory = plan.concludes && data.features.empty() && data.slicings.size() > 2;
  for (Slicing& slicing : data.slicings) {
    if (saves_memory && slicing.number > 1) slicing.pack(data.backend());
  }
  SliceFindings findings(options);
  MacroMeans macro_means;
  SampleSizes of_whole;
  i64 first_slice = 0;
  double done = 0;
  for (Slicing& slicing : data.slicings) {
    slicing.unpack(data.backend());
    SamplingDesign design(
        data, slicing,
        reuses_rows && !slicing.is_folds ? Bootstrap{.resamples = 0} : options.bootstrap, true);
    const SliceKey& first_key = report.slices[first_slice].key;
    const bool is_averaged = design.is_joint =
        first_key.size() == 1 && first_key[0].first == options.macro_over;
    const SampleSizes sample_sizes = aggregator.sample_sizes(design);
    if (slicing.is_whole()) of_whole = sample_sizes;
    std::optional<TimeDesign> by_time = time_beside(design, aggregator);
    if (slicing.is_whole()) data.has_heavy_weights = has_heavy_weights(data, sample_sizes.total(0));
    const bool tests_slices = plan.concludes && data.slicings.size() > 1 && !slicing.is_folds;
    std::vector<ResultDetail> details(tests_slices ? slicing.size * plan.results.size : 0);
    SlicingJob job{data,
                   aggregator,
                   plan,
                   design,
                   sample_sizes,
                   first_slice,
                   session.workers,
                   [&](double share) {
                     session.advance((done + share) / static_cast<double>(data.slicings.size()));
                   },
                   details,
                   by_time ? &*by_time : nullptr};
    if (is_averaged) job.collect = std::bind_front(&MacroMeans::add, &macro_means);
    estimate(job, report);
    describe_slices(job, report);
    if (slicing.is_folds) {
      warn_about_folds(job, report);
    } else {
      add_figures(job, options, report);
      warn_about_sizes(job, report);
      findings.consider(job, report);
    }
    if (saves_memory && !slicing.is_whole() && !slicing.is_folds) slicing.of_row = {};
    first_slice += slicing.size;
    ++done;
  }
  if (options.macro_over) {
    // The slices were tested against the pooled rows, which only now give way.
    SamplingDesign design(data, data.slicings[0], options.bootstrap, true);
    std::vector<ResultDetail> none;
    macro_means.replace({data, aggregator, plan, design, of_whole, 0, session.workers, {}, none},
                        findings.whole(), report);
  }
  if (data.slicings.back().is_folds) summarise_folds(data, plan, options, report);
  if (reuses_rows && has_intervals(options.bootstrap)) explain_missing_intervals(report);
  adjust_p_values(report);
  sort_leaderboard(report);
  if (plan.concludes) note_detectable_differences(options.bootstrap.confidence, report);
  if (options.compare == Compare::Best) keep_comparisons_with_best(plan, options.bootstrap, report);
  set_relative_changes(plan, report);
  if (plan.concludes && has_positive_class(data.task))
    find_miscalibration(data, plan, options.bootstrap.confidence, report);
  if (plan.concludes) decide_verdict(options.bootstrap.confidence, report);
  findings.conclude(report);
  warn_about_results(data, plan, options.bootstrap, report);
  if (const auto& groups = info_of(data.task).reduction; groups && groups->explain != nullptr)
    groups->explain(data, plan, report);
  note_vanished_slices(data.vanished_slices, report);
  return report;
}

Report evaluate(const Session& session, PreparedData& data, const Plan& plan,
                const Options& options) {
  InMemoryAggregator aggregator(options);
  return evaluate(session, data, aggregator, plan, options);
}

Report evaluate(const Session& session, const Problem& problem, const Options& options) {
  PreparedData data = prepare(session.workspace, problem, options);
  InMemoryAggregator aggregator(options);
  if (asks_for_defaults(options)) note_rarity(aggregator, data);
  const Plan plan = make_plan(data, options);
  if (has_intervals(options.bootstrap)) FirstRows(problem, data).warn_if_serial(data);
  if (is_judged_by_group(problem))
    reduce_to_groups(problem, plan.metrics, grading_of(options), data);
  return evaluate(session, data, aggregator, plan, options);
}

}  // namespace bulkmetrics::host
