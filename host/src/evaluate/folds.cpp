#include "evaluate/folds.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "evaluate/caveats.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

/// A class's share of a fold is far off if it differs from the overall one by this factor, and by
/// more rows than a stratified split can.
constexpr double kFarOffFactor = 1.5;
constexpr double kFarOffRows = 2;
constexpr const char* kStratify = "; consider stratified folds";

void warn_about_balance(const SlicingJob& job, Report& report) {
  const SampleSizes& sample_sizes = job.sample_sizes;
  const i64 folds = job.design.slicing.size;
  std::set<i64> lacking;
  std::set<i64> unbalanced;
  std::string lack;
  std::string imbalance;
  for (i64 label = 0; label < sample_sizes.classes(); ++label) {
    double rows = 0;
    for (i64 fold = 0; fold < folds; ++fold) rows += sample_sizes.of_class(fold, label).rows;
    const double share = rows / static_cast<double>(job.data.total_rows);
    for (i64 fold = 0; rows > 0 && fold < folds; ++fold) {
      const double found = sample_sizes.of_class(fold, label).rows;
      const double expected = share * sample_sizes.total(fold).rows;
      const auto name = [&] {
        return "fold " + quote(*report.slices[job.first_slice + fold].fold);
      };
      if (found == 0) {
        lacking.insert(fold);
        if (lack.empty()) lack = cat(name(), " has no ", quote(job.data.classes[label]));
      } else if (std::abs(found - expected) > kFarOffRows &&
                 std::max(found / expected, expected / found) > kFarOffFactor) {
        unbalanced.insert(fold);
        if (!imbalance.empty()) continue;
        imbalance = cat(quote(job.data.classes[label]), " is ",
                        rounded(100 * found / sample_sizes.total(fold).rows, 3), "% of ", name(),
                        " but ", rounded(100 * share, 3), "% of all rows");
      }
    }
  }
  if (!lacking.empty()) {
    report.warnings.push_back(
        {"fold_lacks_class", cat("a class is missing from ", lacking.size(), " of ", folds,
                                 " folds: ", lack, kStratify)});
  }
  if (!unbalanced.empty()) {
    report.warnings.push_back(
        {"unbalanced_folds", cat("the class balance is far off in ", unbalanced.size(), " of ",
                                 folds, " folds: ", imbalance, kStratify)});
  }
}

/// Counts the clusters that have rows in several folds of one repeat.
i64 count_spanning(const PreparedData& data, const Slicing& folds) {
  Backend& backend = data.backend();
  const Pairs parts = cross(backend, folds.of_row, folds.size, *data.clusters);
  const Codes repeats{look_up(backend, parts.first, data.repeat_of_fold),
                      data.repeat_of_fold.back() + 1};
  const Pairs in_repeat = cross(backend, parts.second, data.clusters->size, repeats);
  const Array<i64> folds_touched = backend.count(
      {.rows = parts.size(), .slice = in_repeat.of_row.data(), .slices = in_repeat.size()},
      nullptr);
  const Array<i64> several = backend.select({{view_of(folds_touched), {.low = 2}}});
  if (several.size() == 0) return 0;
  const Array<i32> clusters(backend.memory(), several.size());
  backend.copy(view_of(in_repeat.first), several.data(), view_of(clusters));
  return backend.distinct(view_of(clusters), backend.column_stats(view_of(clusters))).size();
}

void warn_about_clusters(const SlicingJob& job, Report& report) {
  const PreparedData& data = job.data;
  const i64 spanning = count_spanning(data, job.design.slicing);
  if (spanning == 0) return;
  report.warnings.push_back(
      {"cluster_spans_folds",
       cat(spanning, " of ", counted(data.clusters->size, "cluster"),
           spanning == 1 ? " has" : " have",
           " rows in several folds, so models were tested on clusters that they were trained on; "
           "consider grouped folds")});
}

/// The ratio of test rows to training rows. It is NaN if a one-fold repeat hides the training size.
double test_to_train(const PreparedData& data, std::span<const Slice> folds,
                     const Options& options) {
  std::vector<double> of_repeat(data.repeat_of_fold.back() + 1);
  for (std::size_t fold = 0; fold < folds.size(); ++fold)
    of_repeat[data.repeat_of_fold[fold]] += static_cast<double>(folds[fold].rows);
  double tested = 0;
  double trained = 0;
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    const auto rows = static_cast<double>(folds[fold].rows);
    const double others = of_repeat[data.repeat_of_fold[fold]] - rows;
    tested += rows;
    trained += options.train_rows.value_or(others > 0 ? others : kNaN);
  }
  return tested / trained;
}

/// Nadeau and Bengio (2003): folds share training rows, so their differences vary less than
/// independent ones would, and the variance of their mean is raised to make up for that.
void test_across_folds(const std::vector<double>& differences, double ratio, double confidence,
                       Comparison& comparison) {
  const kernels::Replicates<> values = replicates_of(differences);
  const auto count = static_cast<double>(values.valid());
  comparison = {{comparison.model, comparison.slice, comparison.quantity, values.mean()},
                kNaN,
                kNaN,
                comparison.baseline};
  comparison.note = cat("mean difference over ", counted(values.valid(), "fold"));
  if (values.valid() < 2) return append_note(comparison.note, "a test needs two");
  if (std::isnan(ratio)) {
    return append_note(comparison.note, "a test needs the training size, as `train_rows`");
  }
  if (values.std_error() == 0 && values.mean() != 0)
    return append_note(comparison.note, "equal differences cannot show how far it varies");
  comparison.std_error = values.std_error() * std::sqrt(1 / count + ratio);
  const Limits limits =
      student_limits(comparison.value, comparison.std_error, count - 1, confidence);
  comparison.low = limits.low;
  comparison.high = limits.high;
  comparison.interval = Interval::CorrectedT;
  comparison.p_value = p_value_of(comparison.value, comparison.std_error, count - 1);
  append_note(comparison.note, "corrected resampled t-test");
}

/// Collects the value at index `slot` in each of the last `folds` slices.
std::vector<double> across(const Report& report, const Plan& plan, i64 slot, i64 folds) {
  std::vector<double> values;
  for (i64 fold = std::ssize(report.slices) - folds; fold < std::ssize(report.slices); ++fold)
    values.push_back(value_in_mean(report.results[fold * plan.results.size + slot]));
  return values;
}

}  // namespace

void warn_about_folds(const SlicingJob& job, Report& report) {
  if (has_classes(job.data.task)) warn_about_balance(job, report);
  if (job.data.clusters) warn_about_clusters(job, report);
}

void summarise_folds(const PreparedData& data, const Plan& plan, const Options& options,
                     Report& report) {
  const i64 folds = data.slicings.back().size;
  for (i64 slot = 0; slot < plan.results.size; ++slot) {
    const std::vector<double> of_fold = across(report, plan, slot, folds);
    const kernels::Replicates<> values = replicates_of(of_fold);
    report.folds.push_back({report.results[slot].model, report.results[slot].quantity,
                            values.mean(), values.std_error(), values.valid()});
  }
  const i64 width = plan.comparisons.size;
  const double ratio = test_to_train(data, std::span(report.slices).last(folds), options);
  for (i64 slot = 0; folds > 1 && slot < width; ++slot) {
    Comparison& comparison = report.comparisons[slot];
    const auto values_of = [&](i32 model) {
      return across(report, plan, plan.results.of[model][comparison.quantity], folds);
    };
    std::vector<double> differences = values_of(comparison.model);
    std::ranges::transform(differences, values_of(comparison.baseline), differences.begin(),
                           kDifferenceOf);
    test_across_folds(differences, ratio, options.bootstrap.confidence, comparison);
  }
  report.comparisons.resize(report.comparisons.size() - folds * width);
}

}  // namespace bulkmetrics::host
