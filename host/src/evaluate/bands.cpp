#include "evaluate/bands.hpp"

#include <algorithm>

#include "aggregate/ranking.hpp"
#include "evaluate/interval_method.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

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

/// `observed` and `resampled` each have one element for each grid point.
void fill_band(const double* observed, const kernels::ResampleSummary* resampled, i64 points,
               Band& band) {
  for (i64 point = 0; point < points; ++point) {
    band.grid.push_back(static_cast<double>(point) / static_cast<double>(points - 1));
    band.value.push_back(observed[point]);
    band.low.push_back(resampled[point].low);
    band.high.push_back(resampled[point].high);
  }
}

/// A recall's limits allow for one more positive on either side of the cut, as those of `recall@`
/// do.
Gains gains_of(const SlicingJob& job, const double* recalls,
               const kernels::ResampleSummary* resampled) {
  const SampleSizes& sizes = job.sample_sizes;
  const double positives = sizes.of_class(0, 1).effective();
  const double critical =
      critical_t(job.design.bootstrap.confidence, degrees_of_freedom(sizes.clusters(0)));
  Gains gains;
  for (i64 point = 1; point < kPercentPoints; ++point) {
    const double share =
        gains.share.emplace_back(static_cast<double>(point) / (kPercentPoints - 1));
    const double recall = gains.recall.emplace_back(recalls[point]);
    Limits limits;
    if (!std::isnan(resampled[point].std_error))
      limits = share < 1 ? score_limits(recall, resampled[point].std_error, 1 / positives, critical)
                         : Limits{1, 1};
    gains.rows.push_back(share * job.design.unscale(sizes.total(0).weight));
    gains.positives.push_back(
        positives > 0 ? recall * job.design.unscale(sizes.of_class(0, 1).weight) : 0);
    gains.recall_low.push_back(limits.low);
    gains.recall_high.push_back(limits.high);
    gains.lift.push_back(recall / share);
    gains.lift_low.push_back(limits.low / share);
    gains.lift_high.push_back(limits.high / share);
  }
  return gains;
}

}  // namespace

void add_bands(const SlicingJob& job, i32 model, const Bootstrap& settings, WantedBands wanted,
               Report& report) {
  SamplingDesign design(job.data, job.design.slicing, settings, true);
  Backend& backend = job.data.backend();
  const i64 points = settings.bands;
  const i64 columns = job.data.columns();
  const CondenseRule rule(design, job.sample_sizes);
  SamplingDesign plain = design.without_resamples();
  const auto ranked = job.aggregator.rank(
      rule.needs_only_blocks(Resolution::Coarse) ? plain : design, job.data.models[model],
      kernels::Layout::PerColumn, RankingUse::Bands, {});
  const i64 step = std::max<i64>(
      backend.batch_cells() / (columns * points * std::max<i64>(settings.resamples, 1)), 1);
  for (i64 first = 0; first < design.slicing.size; first += step) {
    const Range slices{first, std::min(first + step, design.slicing.size)};
    const Array<double> exact =
        ranked->sweep(band_request(design, slices.times(columns), {})).bands;
    const std::vector<double> observed = exact.to_host();
    std::vector<kernels::ResampleSummary> resampled(observed.size());
    if (design.is_resampled()) {
      const Array<double> values = resample_bands(design, *ranked, slices, rule, exact);
      // Percentile limits do not depend on the estimate.
      resampled =
          backend.summarise({std::vector(observed.size(), kernels::WantedSummary{.estimate = 0}),
                             values.data(), settings.resamples, nullptr, settings.confidence});
    }
    if (wanted.gains)
      report.gains.emplace_back(gains_of(job, &observed[2 * points], &resampled[2 * points]))
          .model = model;
    for (i64 segment = 0; wanted.bands && segment < slices.size() * columns; ++segment) {
      for (const BandKind kind : {BandKind::Roc, BandKind::Pr}) {
        Band& band = report.bands.emplace_back();
        band.model = model;
        band.slice = static_cast<i32>(job.first_slice + first + segment / columns);
        band.class_ = class_of_curve(job.data, segment % columns);
        band.kind = kind;
        band.resamples = settings.resamples;
        const i64 start = (segment * kernels::kBandCurves + static_cast<i64>(kind)) * points;
        fill_band(&observed[start], &resampled[start], points, band);
      }
    }
  }
}

}  // namespace bulkmetrics::host
