#include "evaluate.hpp"

#include <algorithm>
#include <cmath>

#include "estimator.hpp"
#include "figures.hpp"
#include "statistics.hpp"
#include "text.hpp"
#include "warnings.hpp"
#include "weakest.hpp"

namespace bulkmetrics::host {
namespace {

Report start_report(Data& data, const Plan& plan) {
  Report report;
  report.task = data.task;
  report.weighted = data.weights.has_value();
  report.classes = data.classes;
  report.warnings = data.warnings;
  for (const ModelData& model : data.models) report.models.push_back({model.name, model.threshold});
  for (const Target& target : plan.targets) {
    Quantity& quantity =
        report.quantities.emplace_back(Quantity{target.metric->name, {}, target.average});
    if (target.label >= 0) quantity.label = data.classes[target.label];
  }
  for (Slicing& slicing : data.slicings) {
    report.slices.reserve(report.slices.size() + slicing.size);
    for (SliceKey& key : slicing.keys) report.slices.push_back({std::move(key)});
  }
  report.results.resize(report.slices.size() * plan.results.size);
  report.comparisons.resize(report.slices.size() * plan.comparisons.size);
  return report;
}

/// Sets accuracy beside that of always predicting the largest class, and shows how weights moved
/// it.
void explain_accuracy(const SlicingJob& job, const Slice& slice, i64 index, Result& result) {
  if (std::isnan(result.value)) return;
  if (job.data.weights) {
    const auto rows = static_cast<double>(slice.rows);
    append_note(result.note, cat("correct rows ", std::round(result.unweighted * rows), "/", rows,
                                 " = ", rounded(result.unweighted), ", correct weight ",
                                 rounded(result.value * slice.weight, 10), "/",
                                 rounded(slice.weight, 10), " = ", rounded(result.value)));
  }
  if (job.data.task == Task::Multilabel) return;
  double largest = 0;
  for (i64 label = 0; label < job.census.classes(); ++label) {
    largest = std::max(largest, job.census.of_class(index, label).weight);
  }
  result.majority_baseline = largest / job.census.total(index).weight;
  append_note(result.note, "majority-class baseline " + rounded(result.majority_baseline));
}

void describe_slices(const SlicingJob& job, Report& report) {
  const i64 width = job.plan.results.size;
  for (i64 index = 0; index < job.design.slicing.size; ++index) {
    Slice& slice = report.slices[job.first_slice + index];
    slice.rows = static_cast<i64>(job.census.total(index).rows);
    slice.weight = job.design.unscale(job.census.total(index).weight);
    for (Result& result :
         std::span(report.results).subspan((job.first_slice + index) * width, width)) {
      if (job.plan.targets[result.quantity].metric->kind == MetricKind::Accuracy) {
        explain_accuracy(job, slice, index, result);
      }
    }
  }
}

/// The comparisons of one quantity, over all slices and models, are one family of tests.
void adjust_p_values(Report& report) {
  std::vector<std::vector<Comparison*>> families(report.quantities.size());
  for (Comparison& comparison : report.comparisons)
    families[comparison.quantity].push_back(&comparison);
  for (const std::vector<Comparison*>& family : families) {
    std::vector<double> p_values;
    p_values.reserve(family.size());
    for (const Comparison* comparison : family) p_values.push_back(comparison->p_value);
    p_values = holm(p_values);
    for (std::size_t test = 0; test < family.size(); ++test)
      family[test]->p_adjusted = p_values[test];
  }
}

}  // namespace

Report evaluate(Workspace& workspace, kernels::Workers& workers, const Problem& problem,
                const Options& options, const std::function<void(double)>& advance) {
  Data data = prepare(workspace, problem, options.missing);
  const Plan plan = make_plan(data, options);
  Report report = start_report(data, plan);

  WeakestSlices weakest;
  i64 first_slice = 0;
  double done = 0;
  for (const Slicing& slicing : data.slicings) {
    Design design(data, slicing, options.bootstrap, true);
    const Census census(design);
    const SlicingJob job{data, plan, design, census, first_slice, workers, [&](double share) {
                           advance((done + share) / static_cast<double>(data.slicings.size()));
                         }};
    estimate(job, report);
    describe_slices(job, report);
    add_figures(job, options, report);
    warn_about_sizes(job, report);
    weakest.consider(job, report);
    first_slice += slicing.size;
    ++done;
  }
  report.weakest_slices = weakest.ranked();
  adjust_p_values(report);
  warn_about_results(data, plan, options.bootstrap, report);
  return report;
}

}  // namespace bulkmetrics::host
