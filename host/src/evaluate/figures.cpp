#include "evaluate/figures.hpp"

#include <algorithm>

#include "aggregate/ranking.hpp"
#include "evaluate/bands.hpp"
#include "evaluate/reliability.hpp"
#include "kernels/metrics/probability.hpp"

namespace bulkmetrics::host {
namespace {

/// Confusion matrices are left out for a slicing if they would total more cells than this.
constexpr i64 kMaxMatrixCells = i64{1} << 20;

// These limits keep `Options::figures` cheap.
constexpr i64 kFigurePoints = 256;
constexpr i64 kFigureClasses = 10;

constexpr i64 kFigureResamples = 256;
constexpr i32 kResidualBins = 40;

SumTable observe(const SlicingJob& job, SamplingDesign& design, ModelData& model,
                 const SumQuery& query) {
  return job.aggregator.sum(design, model, query)({0, design.slicing.size}, {}).to_host();
}

Curve curve_of(std::span<const kernels::CurvePoint> points, const SamplingDesign& design) {
  const std::array<double, 2> weights = design.class_weights().value_or(std::array{1.0, 1.0});
  Curve curve;
  const auto total = points.back().at_least;
  kernels::ClassSums<double> last;
  for (const auto& [threshold, at] : points) {
    // Thinning leaves empty slots, and rows of no weight leave points that have not moved.
    if (std::isnan(threshold) || (at.positives <= last.positives && at.negatives <= last.negatives))
      continue;
    curve.threshold.push_back(threshold);
    curve.tp.push_back(design.unscale(at.positives * weights[1]));
    curve.fp.push_back(design.unscale(at.negatives * weights[0]));
    curve.fpr.push_back(at.negatives / total.negatives);
    curve.tpr.push_back(at.positives / total.positives);
    curve.precision.push_back(
        kernels::precision_of(at.positives, at.negatives, negative_weight(design)));
    last = at;
  }
  return curve;
}

void add_confusion_matrices(const SlicingJob& job, i32 model, Report& report) {
  const PreparedData& data = job.data;
  const i64 classes = std::ssize(data.classes);
  SamplingDesign design(data, job.design.slicing, {.resamples = 0}, true);
  const i64 cells = design.slicing.size * classes * classes;
  if (cells > kMaxMatrixCells) return;

  ModelData& own = job.data.models[model];
  std::vector<double> weights;
  weights.reserve(cells);
  if (const auto& of_class = design.class_weights()) {
    for (const i64 rows :
         fetch_counts(data.workspace, job.aggregator.confusion_counts(job.design, own)))
      weights.push_back(static_cast<double>(rows) * (*of_class)[weights.size() / 2 % 2]);
  } else {
    for (const Sums& sums : observe(job, design, own, {SumKind::Matrix}).sums)
      weights.push_back(sums.of[0]);
  }
  for (double& weight : weights) weight = design.unscale(weight);
  for (i64 slice = 0; slice < design.slicing.size; ++slice) {
    const auto first = weights.begin() + slice * classes * classes;
    report.confusion.push_back(
        {model, static_cast<i32>(job.first_slice + slice), {first, first + classes * classes}});
  }
}

void add_curves(const SlicingJob& job, i32 model, i64 max_points, Report& report) {
  const PreparedData& data = job.data;
  SamplingDesign design(data, job.design.slicing, {.resamples = 0}, true);
  const kernels::Curves curves =
      job.aggregator
          .rank(design, job.data.models[model], kernels::Layout::PerColumn, RankingUse::Curves, {})
          ->curves({max_points});
  const kernels::CurvePoint* points = curves.points.data();
  for (i64 segment = 0; segment < design.slicing.size * data.columns(); ++segment) {
    Curve& curve = report.curves.emplace_back(
        curve_of({points + curves.offsets[segment], points + curves.offsets[segment + 1]}, design));
    curve.model = model;
    curve.slice = static_cast<i32>(job.first_slice + segment / data.columns());
    curve.class_ = class_of_curve(data, segment % data.columns());
  }
}

void add_residuals(const SlicingJob& job, i32 model, Report& report) {
  ModelData& own = job.data.models[model];
  SamplingDesign design(job.data, job.design.slicing, {.resamples = 0}, true);
  const auto sum = [&](SumKind kind, TermKind terms, double low, double high) {
    return observe(job, design, own, {kind, kResidualBins, {low, high}, terms}).sums;
  };

  Residuals& residuals = report.residuals.emplace_back();
  residuals.model = model;
  const ColumnStats& range = own.predicted;
  double all_weight = 0;
  double all_squares = 0;
  for (const Sums& bin :
       sum(SumKind::ByPrediction, TermKind::Residuals, range.min(), range.max())) {
    const auto [weight, predicted, residual, squares] = bin.of;
    if (weight <= 0) continue;
    const double mean = residual / weight;
    residuals.predicted.push_back(predicted / weight);
    residuals.mean.push_back(mean);
    residuals.deviation.push_back(std::sqrt(std::max(squares / weight - mean * mean, 0.0)));
    all_weight += weight;
    all_squares += squares;
  }
  const double reach = 4 * std::sqrt(all_squares / all_weight);
  for (const Sums& sums : sum(SumKind::ByResidual, TermKind::Values, -reach, reach)) {
    residuals.weight.push_back(design.unscale(sums.of[0]));
  }
  for (i32 edge = 0; edge <= kResidualBins; ++edge)
    residuals.edges.push_back(reach * (2.0 * edge / kResidualBins - 1));
}

}  // namespace

void add_figures(const SlicingJob& job, const Options& options, Report& report) {
  const PreparedData& data = job.data;
  if (data.has_training_runs()) return;  // A figure would show one run, and not their mean.
  const bool for_page = options.figures && job.design.slicing.is_whole();
  const bool one_label = has_one_class_per_row(data.task);
  const bool has_residuals = info_of(data.task).predicts_labels && predicts_numbers(data.task);
  i64 points = options.curves;
  if (for_page && points == 0 && data.columns() <= kFigureClasses) points = kFigurePoints;
  const auto has_budget = [](const Metric& metric) {
    return !metric.is_for_gate && metric.find([](const Metric& part) {
      return part.info->step == kernels::StepKind::Top;
    }) != nullptr;
  };
  const bool has_gains = has_positive_class(data.task) && job.design.slicing.is_whole() &&
                         (for_page || std::ranges::any_of(job.plan.metrics, has_budget));
  Bootstrap cheap = job.design.bootstrap;
  cheap.bands = kPercentPoints;
  cheap.resamples = job.by_time != nullptr ? 0 : std::min(cheap.resamples, kFigureResamples);
  const Bootstrap& asked = job.design.bootstrap;

  for (i32 model = 0; model < std::ssize(data.models); ++model) {
    if (job.plan.curves_only) {
      if (points > 0) add_curves(job, model, points, report);
      continue;
    }
    if (one_label && job.plan.uses(model, Pass::Outcomes))
      add_confusion_matrices(job, model, report);
    if (for_page && has_residuals) add_residuals(job, model, report);
    if (!data.models[model].scores) continue;
    if (points > 0) add_curves(job, model, points, report);
    const bool has_bins = job.plan.find<kernels::CalibrationError>() != nullptr ||
                          (job.design.slicing.is_whole() &&
                           job.plan.find<kernels::AdaptiveCalibrationError>() != nullptr);
    if (one_label && data.has_probabilities(data.models[model]) &&
        (for_page || points > 0 || has_bins))
      add_reliability(job, model, cheap, report);
    if (asked.bands > 0 && asked.resamples > 0)
      add_bands(job, model, asked, {.bands = true}, report);
    if (has_gains)
      add_bands(job, model, cheap, {for_page && asked.bands == 0 && cheap.resamples > 0, true},
                report);
  }
}

}  // namespace bulkmetrics::host
