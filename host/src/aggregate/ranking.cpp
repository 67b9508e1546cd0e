#include "aggregate/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

/// With this many classes, placing each score among the positives is faster than sorting them all.
constexpr i64 kManyClasses = 8;

/// Lets the whole data and the first slicing share one sort, or returns null if they cannot. The
/// model keeps the sorted keys from the ranking of the whole data until that slicing takes them.
std::shared_ptr<kernels::TaggedKeys> shared_sort(const SamplingDesign& design, ModelData& model,
                                                 kernels::RankRequest request) {
  const std::vector<Slicing>& slicings = design.data.slicings;
  if (slicings.size() < 2 || !request.can_be_presorted()) return nullptr;
  const Slicing& first = slicings[1];
  if (&design.slicing == &first) return std::move(model.sorted);
  if (!design.slicing.is_whole() || first.size > kernels::kByteValues) return nullptr;
  request.items.slice = first.of_row.data();
  if (!model.sorted) {
    model.sorted =
        std::make_shared<kernels::TaggedKeys>(design.data.backend().sort_with_slices(request));
  }
  return model.sorted;
}

}  // namespace

InMemoryRanking::InMemoryRanking(SamplingDesign& design, ModelData& model, Layout layout,
                                 RankingUse use, Buckets buckets)
    : backend_(design.data.backend()) {
  const PreparedData& data = design.data;
  kernels::RankRequest request = rank_request(design, model, layout, buckets);
  request.may_count = true;
  request.keep_scores = use == RankingUse::Curves;
  const bool place = use <= RankingUse::Metrics && has_class_numbers(data.task) &&
                     data.columns() >= kManyClasses && data.rows < kernels::kPlacedRows &&
                     layout != Layout::Pairs && !request.keyed &&
                     request.weights.view.data == nullptr;
  const auto sorted =
      use == RankingUse::SharedMetrics ? shared_sort(design, model, request) : nullptr;
  request.presorted = sorted.get();
  ranking_ = place ? backend_.place(request) : backend_.rank(request);
}

kernels::Items items_like(const SamplingDesign& design, Layout layout) {
  return {.scores = {.rows = design.data.rows, .columns = design.data.columns()},
          .layout = layout,
          .slices = design.slicing.size};
}

i64 max_draws(i64 units, bool clustered) {
  // Integer sums have room for twice the rows, but one huge cluster can be drawn 8 times.
  return clustered ? units * kernels::kLargestSingle / 2 : units;
}

kernels::RankRequest rank_request(SamplingDesign& design, ModelData& model, Layout layout,
                                  Buckets buckets) {
  const PreparedData& data = design.data;
  const Scores& scores = data.comparable_scores(model);
  const bool uniform = design.class_weights().has_value();
  const bool collapse = design.collapses_ranking() && buckets.size == 0;
  return {.items = {scores.view, layout, data.positive(), data.label(),
                    design.slicing.of_row.data(), design.slicing.size},
          .stats = scores.stats,
          .units = collapse ? Units{.size = data.count} : design.unweighted_units(buckets),
          .weights = uniform ? kernels::ScaledWeights{} : design.weights(),
          .total_units = max_draws(data.total_rows, design.clusters.has_value()),
          .collapse = collapse,
          .keyed = design.is_resampled() && !collapse,
          .buckets = buckets};
}

double negative_weight(const SamplingDesign& design) {
  const auto& weights = design.class_weights();
  return weights ? (*weights)[0] / (*weights)[1] : 1;
}

kernels::Ranking rank_numbers(SamplingDesign& design, const View& numbers, const u8* positive) {
  Backend& backend = design.data.backend();
  return backend.rank(
      {.items = {.scores = numbers,
                 .positive = positive,
                 .slice = design.slicing.of_row.data(),
                 .slices = design.slicing.size},
       .stats = backend.column_stats(numbers),
       .units = design.unweighted_units(),
       .weights = design.weights(),
       .total_units = max_draws(design.data.total_rows, design.clusters.has_value()),
       .keyed = design.is_resampled(),
       .keep_scores = true});
}

std::vector<double> equal_weight_edges(
    const std::function<kernels::Curves(const kernels::CurveRequest&)>& curves_of, i32 bins,
    double negative_weight) {
  const kernels::Curves curves = curves_of({bins + 1, negative_weight});
  const auto weight_at = [&](i64 point) {
    const auto [positives, negatives] = curves.points[point].at_least;
    return positives + negative_weight * negatives;
  };
  std::vector<double> edges;
  for (std::size_t segment = 0; segment + 1 < curves.offsets.size(); ++segment) {
    const i64 last = curves.offsets[segment + 1] - 1;
    i64 point = curves.offsets[segment];
    for (i32 bin = 1; bin < bins; ++bin) {
      const double share = static_cast<double>(bin) / bins;
      while (point < last && (std::isnan(curves.points[point].threshold) ||
                              !kernels::reaches(weight_at(point), share, weight_at(last))))
        ++point;
      edges.push_back(point <= last ? curves.points[point].threshold : kNaN);
    }
    std::reverse(edges.end() - (bins - 1), edges.end());
  }
  return edges;
}

SliceBlocks rank_blocks(const SamplingDesign& design, const CondenseRule& rule,
                        RankedScores& ranked, Range slices, Resolution resolution,
                        const std::vector<kernels::Focus>& focuses) {
  SliceBlocks found{rule.into_blocks(slices, resolution)};
  if (!any(found.condensed)) return found;
  Backend& backend = design.data.backend();
  const i64 columns = design.data.columns();
  const bool weighted = !design.class_weights();
  const Resampling moments{.kind = weighted ? DrawKind::Moments : DrawKind::Observed,
                           .resamples = weighted ? kernels::MomentDraws::kLanes : 1,
                           .skipped = repeated(all_but(found.condensed), columns)};
  const Array<kernels::BlockPiece> pieces =
      ranked.cut_blocks({slices.times(columns), moments}, resolution);
  if (!focuses.empty()) backend.focus_blocks(pieces, focuses);
  found.blocks = backend.join_blocks(pieces, slices.size() * columns, weighted);
  if (!rule.checks_blocks()) return found;
  const Flags passed = backend.check_blocks(found.blocks, resolution);
  for (i64 segment = 0; segment < std::ssize(passed); ++segment)
    found.condensed[segment / columns] &= passed[segment];
  return found;
}

}  // namespace bulkmetrics::host
