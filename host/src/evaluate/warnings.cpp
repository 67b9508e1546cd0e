#include "evaluate/warnings.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "evaluate/caveats.hpp"
#include "evaluate/intervals.hpp"
#include "kernels/metrics/confusion.hpp"
#include "kernels/metrics/ranking.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {
namespace {

constexpr double kMaxUndefinedShare = 0.01;
constexpr double kReliableTailRows = 20;
constexpr double kWideGap = 0.1;  // Between macro and micro F1.
constexpr const char* kTooNarrow = ", so intervals may be too narrow";

/// Rounds a size, and rounds a half up whichever way its sums were rounded.
i64 whole_number(double size) { return std::llround(size * (1 + 1e-12)); }

std::string describe(const SampleSize& size, const char* noun) {
  const auto rows = static_cast<i64>(size.rows);
  const i64 effective = whole_number(size.effective());
  return counted(rows, noun) + (effective == rows ? "" : cat(" (", effective, " effective)"));
}

std::string describe(const Report& report, const Estimate& estimate) {
  const Quantity& quantity = report.quantities[estimate.quantity];
  std::string text = quantity.metric;
  if (quantity.class_) text += cat(" for class ", quote(*quantity.class_));
  if (report.models.size() > 1 && estimate.model != kNoModel)
    text += cat(" of ", quote(report.models[estimate.model].name));
  if (const auto& fold = report.slices[estimate.slice].fold) text += " in fold " + quote(*fold);
  for (const auto& [column, value] : report.slices[estimate.slice].key) {
    text += cat(" in ", column, "=", value.value_or("(missing)"));
  }
  return text;
}

void warn_about_classes(const SlicingJob& job, bool has_intervals, std::vector<Warning>& warnings) {
  const PreparedData& data = job.data;
  std::vector<std::string> absent;
  std::vector<std::string> small;
  for (i64 label = 0; label < job.sample_sizes.classes(); ++label) {
    const SampleSize& size = job.sample_sizes.of_class(0, label);
    if (size.weight == 0 && has_classes(data.task)) absent.push_back(data.classes[label]);
    if (size.weight == 0 || !has_intervals ||
        !is_below(job.sample_sizes.minority_rows(0, label), kReliableClassRows))
      continue;
    if (!has_classes(data.task)) {
      warnings.push_back({"few_rows", cat("only ", describe(size, data.unit), kTooNarrow)});
    } else if (has_positive_class(data.task)) {
      const char* noun = label == 1 ? "positive" : "negative";
      warnings.push_back({cat("few_", noun, "s"), cat("only ", describe(size, noun), kTooNarrow)});
    } else {
      small.push_back(data.classes[label]);
    }
  }
  if (const auto masked = static_cast<i64>(job.sample_sizes.masked_labels(0))) {
    warnings.push_back({"masked_labels", cat("left out ", counted(masked, "missing label"),
                                             ", and kept the other classes of their rows")});
  }
  if (!small.empty()) {
    warnings.push_back(
        {"small_classes", cat("fewer than ", kReliableClassRows,
                              has_flag_per_class(data.task) ? " effective rows with or without "
                                                            : " effective rows of ",
                              quote_some(small), kTooNarrow)});
  }
  if (!absent.empty()) {
    warnings.push_back(
        {"absent_classes", cat("the labels hold ", data.classes.size() - absent.size(), " of ",
                               data.classes.size(), " classes, and no ", quote_some(absent))});
  }
}

/// A metric at the end of a curve depends on the few rows there, however many there are in all.
void warn_about_tails(const SlicingJob& job, Report& report) {
  const double negatives = job.sample_sizes.of_class(0, 0).effective();
  const double positives = job.sample_sizes.of_class(0, 1).effective();
  if (is_below(std::min(negatives, positives), kReliableClassRows))
    return;  // That has its own warning.
  for (const Result& result : std::span(report.results).first(job.plan.results.size)) {
    const Metric& metric = *job.plan.estimands[result.quantity].metric;
    double rows = kInfinity;
    if (metric.is<kernels::TprAtFpr>() || metric.is<kernels::PartialAuc>())
      rows = metric.parameter * negatives;
    if (metric.is<kernels::PrecisionAtRecall>())
      rows = std::min(metric.parameter, 1 - metric.parameter) * positives;
    if (metric.is<kernels::RocAuc>())
      rows = 5 * std::min(result.value, 1 - result.value) * std::min(negatives, positives);
    if (is_below(rows, kReliableTailRows)) {
      report.warnings.push_back(
          {"few_rows_in_tail", cat(describe(report, result),
                                   " hangs on a few rows at the end of the curve", kTooNarrow)});
    }
  }
}

void warn_about_probabilities(const PreparedData& data, const Plan& plan,
                              std::vector<Warning>& warnings) {
  for (i64 index = 0; index < std::ssize(data.models); ++index) {
    const ModelData& model = data.models[index];
    if (data.logits || !(plan.uses(index, Pass::Losses) || plan.uses(index, Pass::Calibration))) {
      continue;
    }
    const ColumnStats& stats = model.scores->stats;
    if (stats.min() >= 0 && stats.max() <= 1) continue;
    const std::string range = cat("the scores of ", quote(model.name), " run from ",
                                  rounded(stats.min(), 7), " to ", rounded(stats.max(), 7));
    warnings.push_back(
        data.has_probabilities(model)
            ? Warning{"clipped_probabilities", range + " and were clipped to [0, 1]"}
            : Warning{"not_probabilities",
                      range + ", so probability metrics are undefined; if they are logits, "
                              "say so with `logits`"});
  }
}

void warn_about_settings(const Plan& plan, const Bootstrap& settings,
                         std::vector<Warning>& warnings) {
  if (settings.resamples == 0) return;
  if (static_cast<double>(settings.resamples) * (1 - settings.confidence) < 2) {
    warnings.push_back({"few_resamples", cat(counted(settings.resamples, "resample"),
                                             " cannot reach the tails of a ",
                                             rounded(100 * settings.confidence), "% interval")});
  }
  std::vector<std::string> names;
  for (const Estimand& estimand : plan.estimands) {
    // A micro or weighted average depends on the class shares, whatever the metric.
    const bool leans = estimand.metric->is(kPrevalence) || estimand.average == Average::Micro ||
                       estimand.average == Average::Weighted;
    const bool listed = !names.empty() && names.back() == estimand.metric->name;
    if (leans && !listed && settings.scheme == Scheme::Stratified)
      names.push_back(estimand.metric->name);
  }
  if (names.empty()) return;
  warnings.push_back({"stratified_prevalence",
                      cat("stratifying fixes the class shares, which understates the spread of ",
                          quote_some(names), " unless the study fixed them too")});
}

/// A gate changes nothing else in the report, and so not the warnings' counts.
bool is_for_gate(const Report& report, const Estimate& estimate) {
  return report.slices[estimate.slice].is_for_gate ||
         report.quantities[estimate.quantity].is_for_gate;
}

/// Adds one warning for all results that match `test`. It names the first and counts the rest.
template <class Test, class Message>
void warn_once(Report& report, const char* code, const Test& test, const Message& message) {
  const auto matches = [&](const Result& result) {
    return !is_for_gate(report, result) && test(result);
  };
  const auto first = std::find_if(report.results.begin(), report.results.end(), matches);
  if (first == report.results.end()) return;
  const i64 others = std::count_if(first + 1, report.results.end(), matches);
  report.warnings.push_back(
      {code,
       message(*first) + (others > 0 ? cat("; likewise ", counted(others, "other result")) : "")});
}

/// Names the classes that pull macro F1 away from micro F1.
void warn_about_averages(const Plan& plan, Report& report) {
  for (std::size_t model = 0; model < report.models.size(); ++model) {
    double macro = kNaN;
    double micro = kNaN;
    std::vector<const Result*> classes;
    for (std::size_t index = 0; index < plan.estimands.size(); ++index) {
      const Estimand& estimand = plan.estimands[index];
      const i64 slot = plan.results.of[model][index];
      if (slot < 0 || !estimand.metric->is<kernels::FBeta>() || estimand.metric->parameter != 1)
        continue;
      const Result& result = report.results[slot];
      if (estimand.average == Average::Macro) macro = result.value;
      if (estimand.average == Average::Micro) micro = result.value;
      if (estimand.label >= 0) classes.push_back(&result);
    }
    if (!(std::abs(macro - micro) >= kWideGap)) continue;
    const auto pull = [&](const Result* result) {
      return (result->value - micro) / (macro - micro);
    };
    std::erase_if(classes, [&](const Result* result) { return !(pull(result) >= 1); });
    std::stable_sort(classes.begin(), classes.end(),
                     [&](const Result* a, const Result* b) { return pull(a) > pull(b); });
    std::vector<std::string> names;
    names.reserve(classes.size());
    for (const Result* result : classes)
      names.push_back(*report.quantities[result->quantity].class_);
    report.warnings.push_back(
        {"macro_micro_gap", cat("macro F1 of ", quote(report.models[model].name), " is ",
                                rounded(macro, 3), " but micro F1 is ", rounded(micro, 3),
                                names.empty() ? "" : ", mostly because of " + quote_some(names))});
  }
}

}  // namespace

bool has_heavy_weights(const PreparedData& data, const SampleSize& all) {
  constexpr double kTimesTheMean = 30;
  constexpr double kShareOfVariance = 0.03;
  if (!data.weights || data.weights->of_class) return false;
  const double largest = data.weights->largest;
  return !is_below(largest * all.rows, kTimesTheMean * all.weight) &&
         !is_below(largest * largest, kShareOfVariance * all.squares);
}

void warn_about_sizes(const SlicingJob& job, Report& report) {
  const bool has_intervals = host::has_intervals(job.design.bootstrap);
  const SampleSizes& sample_sizes = job.sample_sizes;
  if (job.design.slicing.is_whole()) {
    warn_about_classes(job, has_intervals, report.warnings);
    if (has_intervals && has_positive_class(job.data.task)) warn_about_tails(job, report);
    if (has_intervals && job.data.has_heavy_weights) {
      report.warnings.push_back(
          {"heavy_weights", cat("a few of the ", describe(sample_sizes.total(0), job.data.unit),
                                " weigh far more than the others", kTooNarrow)});
    }
    if (!is_below(sample_sizes.clusters(0), kReliableClusters)) return;
    report.warnings.push_back(
        {"few_clusters",
         cat("only ",
             counted(whole_number(sample_sizes.clusters(0)),
                     job.design.is_by_time() ? "effective time block" : "effective cluster"),
             job.sample_sizes.classes() > 1 ? " for a class" : "", kTooNarrow)});
    return;
  }
  i64 small = 0;
  for (i64 slice = 0; has_intervals && slice < job.design.slicing.size; ++slice) {
    small += is_below(sample_sizes.smallest_class(slice), kReliableClassRows) ||
                     is_below(sample_sizes.clusters(slice), kReliableClusters)
                 ? 1
                 : 0;
  }
  if (small == 0) return;
  std::string columns;
  for (const auto& entry : report.slices[job.first_slice].key)
    columns += (columns.empty() ? "" : " x ") + quote(entry.first);
  report.warnings.push_back(
      {"small_slices", cat(small, " of the ", counted(job.design.slicing.size, "slice"), " by ",
                           columns, small == 1 ? " has" : " have", " little data", kTooNarrow)});
}

void note_vanished_slices(std::set<SliceKey> keys, Report& report) {
  if (keys.empty()) return;
  for (const Slice& slice : report.slices) {
    keys.erase(slice.key);
    for (const auto& entry : slice.key) keys.erase({entry});
    if (slice.fold) keys.erase({{"fold", slice.fold}});
  }
  for (const std::string& name : report.classes) keys.erase({{"class", name}});
  for (const SliceKey& key : report.vanished_slices) keys.erase(key);
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const SliceKey& key : keys)
    names.push_back(name_of(report.vanished_slices.emplace_back(key)));
  if (!names.empty())
    report.warnings.push_back({"vanished_slices", "no rows are left in " + quote_some(names)});
}

void warn_about_results(const PreparedData& data, const Plan& plan, const Bootstrap& settings,
                        Report& report) {
  warn_about_probabilities(data, plan, report.warnings);
  warn_about_settings(plan, settings, report.warnings);
  if (data.slicings[0].is_whole()) warn_about_averages(plan, report);
  warn_once(
      report, "undefined_resamples",
      [&](const Result& result) {
        return result.valid_resamples && result.interval && result.interval != Interval::Wilson &&
               static_cast<double>(*result.valid_resamples) <
                   (1 - kMaxUndefinedShare) * static_cast<double>(settings.resamples);
      },
      [&](const Result& result) {
        return cat(describe(report, result), " is undefined in ",
                   settings.resamples - *result.valid_resamples, " of ", settings.resamples,
                   " resamples, and its interval rests on the others");
      });
  warn_once(
      report, "outliers", [](const Result& result) { return has_caveat(result, kOutliers); },
      [&](const Result& result) {
        return cat("a few outliers dominate ", describe(report, result), kTooNarrow);
      });
  warn_once(
      report, "few_groups", [](const Result& result) { return has_caveat(result, kFewGroups); },
      [&](const Result& result) {
        return cat(describe(report, result), " has fewer than ", kReliableGroups, " groups",
                   kTooNarrow);
      });
  warn_once(
      report, "degenerate_interval",
      [&](const Result& result) {
        // A threshold takes few values, and can well be the same in every resample.
        return is_point(result) && !plan.estimands[result.quantity].metric->is(kNotCompared);
      },
      [&](const Result& result) {
        return cat(
            "the interval of ", describe(report, result),
            " is a single point, which shows a lack of variety in the data and not certainty");
      });
  const auto shaky = std::count_if(
      report.comparisons.begin(), report.comparisons.end(), [&](const Comparison& each) {
        return !is_for_gate(report, each) && has_caveat(each, kUnreliablePValue);
      });
  if (shaky > 0) {
    report.warnings.push_back({"unreliable_p_values", cat("for ", counted(shaky, "comparison"), " ",
                                                          words_for(kUnreliablePValue))});
  }
  std::set<std::string> seen;
  std::erase_if(report.warnings,
                [&](const Warning& warning) { return !seen.insert(warning.message).second; });
}

}  // namespace bulkmetrics::host
