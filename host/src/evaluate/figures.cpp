#include "evaluate/figures.hpp"

#include <algorithm>

#include "aggregate/ranking.hpp"

namespace bulkmetrics::host {
namespace {

/// Confusion matrices are left out for a slicing if they would total more cells than this.
constexpr i64 kMaxMatrixCells = i64{1} << 20;

// These limits keep `Options::figures` cheap.
constexpr i64 kFigurePoints = 256;
constexpr i64 kFigureClasses = 10;
constexpr i64 kFigureBandPoints = 101;
constexpr i64 kFigureResamples = 256;
constexpr i32 kResidualBins = 40;

std::optional<std::string> label_of(const PreparedData& data, i64 column) {
  if (has_positive_class(data.task)) return std::nullopt;
  return data.classes[column];
}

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

/// `observed` and `resampled` each have one element for each grid point.
void fill_band(const double* observed, const kernels::ResampleSummary* resampled,
               const Bootstrap& settings, Band& band) {
  for (i64 point = 0; point < settings.bands; ++point) {
    band.grid.push_back(static_cast<double>(point) / static_cast<double>(settings.bands - 1));
    band.value.push_back(observed[point]);
    band.low.push_back(resampled[point].low);
    band.high.push_back(resampled[point].high);
  }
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
          ->curves(max_points);
  const kernels::CurvePoint* points = curves.points.data();
  for (i64 segment = 0; segment < design.slicing.size * data.columns(); ++segment) {
    Curve& curve = report.curves.emplace_back(
        curve_of({points + curves.offsets[segment], points + curves.offsets[segment + 1]}, design));
    curve.model = model;
    curve.slice = static_cast<i32>(job.first_slice + segment / data.columns());
    curve.class_ = label_of(data, segment % data.columns());
  }
}

void add_reliability(const SlicingJob& job, i32 model, Report& report) {
  SamplingDesign design(job.data, job.design.slicing, {.resamples = 0}, true);
  const auto& metrics = job.plan.metrics;
  const auto ece = std::find_if(metrics.begin(), metrics.end(), [](const Metric& metric) {
    return metric.info->pass == Pass::Calibration;
  });
  const auto bins = static_cast<i32>((ece != metrics.end() ? *ece : parse_metric("ece")).parameter);
  const SumTable table = observe(job, design, job.data.models[model], {SumKind::Calibration, bins});
  for (i64 slice = 0; slice < design.slicing.size; ++slice) {
    Reliability& curve = report.reliability.emplace_back();
    curve.model = model;
    curve.slice = static_cast<i32>(job.first_slice + slice);
    for (i64 bin = 0; bin < bins; ++bin) {
      const auto [weight, expected, observed, unused] = table.at(slice, bin, 0).of;
      if (weight <= 0) continue;
      curve.predicted.push_back(expected / weight);
      curve.observed.push_back(observed / weight);
      curve.weight.push_back(design.unscale(weight));
    }
  }
}

kernels::SweepRequest band_request(const SamplingDesign& design, Range segments,
                                   const Resampling& resampling) {
  return {segments, resampling, {}, design.bootstrap.bands, negative_weight(design)};
}

/// No band is compared with another, so blocks serve several models and classes too. They cut the
/// corners of a curve a little, so only its changes are taken from them.
Array<double> resample_bands(SamplingDesign& design, RankedScores& ranked, Range slices,
                             const CondenseRule& rule, const Array<double>& observed) {
  const auto [condensed, blocks] = rank_blocks(design, rule, ranked, slices, Resolution::Coarse);
  Backend& backend = design.data.backend();
  const i64 columns = design.data.columns();
  Resampling of_rows = design.resampling(slices);
  if (!any(condensed))
    return ranked.sweep(band_request(design, slices.times(columns), of_rows)).bands;
  const auto of_blocks = [&, &blocks = blocks](const Resampling& resampling) {
    return backend
        .sweep(blocks.ranking, band_request(design, {0, slices.size() * columns}, resampling))
        .bands;
  };
  Array<double> values = of_blocks(of_rows);
  backend.recentre(values, observed, of_blocks({}));
  if (all(condensed)) return values;
  of_rows.skipped = repeated(condensed, columns);
  backend.keep_or_replace(values, condensed,
                          ranked.sweep(band_request(design, slices.times(columns), of_rows)).bands);
  return values;
}

void add_bands(const SlicingJob& job, i32 model, const Bootstrap& settings, Report& report) {
  SamplingDesign design(job.data, job.design.slicing, settings, true);
  Backend& backend = job.data.backend();
  const i64 points = settings.bands;
  const i64 columns = job.data.columns();
  const CondenseRule rule(design, job.sample_sizes);
  SamplingDesign plain = design.without_resamples();
  const auto ranked = job.aggregator.rank(
      rule.needs_only_blocks(Resolution::Coarse) ? plain : design, job.data.models[model],
      kernels::Layout::PerColumn, RankingUse::Bands, {});
  const i64 step =
      std::max<i64>(backend.batch_cells() / (columns * points * settings.resamples), 1);
  for (i64 first = 0; first < design.slicing.size; first += step) {
    const Range slices{first, std::min(first + step, design.slicing.size)};
    const Array<double> exact =
        ranked->sweep(band_request(design, slices.times(columns), {})).bands;
    const std::vector<double> observed = exact.to_host();
    const Array<double> values = resample_bands(design, *ranked, slices, rule, exact);
    // Percentile limits do not depend on the estimate.
    const std::vector<kernels::ResampleSummary> resampled =
        backend.summarise({std::vector(observed.size(), kernels::WantedSummary{.estimate = 0}),
                           values.data(), settings.resamples, nullptr, settings.confidence});
    for (i64 curve = 0; curve < 2 * slices.size() * columns; ++curve) {
      Band& band = report.bands.emplace_back();
      band.model = model;
      band.slice = static_cast<i32>(job.first_slice + first + curve / 2 / columns);
      band.class_ = label_of(job.data, curve / 2 % columns);
      band.kind = curve % 2 == 0 ? BandKind::Roc : BandKind::Pr;
      band.resamples = settings.resamples;
      fill_band(&observed[curve * points], &resampled[curve * points], settings, band);
    }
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
  Bootstrap banding = job.design.bootstrap;
  if (for_page && points == 0 && data.columns() <= kFigureClasses) points = kFigurePoints;
  if (for_page && banding.bands == 0 && has_positive_class(data.task) && !job.by_time) {
    banding.bands = kFigureBandPoints;
    banding.resamples = std::min(banding.resamples, kFigureResamples);
  }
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
    if (one_label && data.has_probabilities(data.models[model]) &&
        (for_page || points > 0 || job.plan.uses(model, Pass::Calibration))) {
      add_reliability(job, model, report);
    }
    if (banding.bands > 0 && banding.resamples > 0) add_bands(job, model, banding, report);
  }
}

}  // namespace bulkmetrics::host
