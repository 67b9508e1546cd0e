// Builds the rankings behind ranking metrics, curves, bands, DeLong's variance and group AUC.
#pragma once

#include "aggregate/aggregator.hpp"
#include "aggregate/condense_rule.hpp"

namespace bulkmetrics::host {

/// Describes the size and segments of a ranking, without pointing at any data.
kernels::Items items_like(const SamplingDesign& design, kernels::Layout layout);

/// The number of units that a ranking's integer sums must be sized for, allowing for resampling.
i64 max_draws(i64 units, bool clustered);

/// Builds the request that ranks the model's scores for the design's resamples. If the weight
/// depends only on the class, the ranking is unweighted, and the caller applies `negative_weight`,
/// which is the weight of a negative relative to a positive.
kernels::RankRequest rank_request(SamplingDesign& design, ModelData& model, kernels::Layout layout,
                                  Buckets buckets = {});

double negative_weight(const SamplingDesign& design);

/// Ranks any numbers of the rows within their slices, and keeps those numbers.
kernels::Ranking rank_numbers(SamplingDesign& design, const View& numbers, const u8* positive);

/// Gives each segment `bins` - 1 rising edges. The k-th highest is the highest score with k /
/// `bins` of the weight at or above it.
std::vector<double> equal_weight_edges(
    const std::function<kernels::Curves(const kernels::CurveRequest&)>& curves_of, i32 bins,
    double negative_weight);

/// The blocks' segments are numbered from 0, with one for each column of each slice.
struct SliceBlocks {
  Flags condensed;  // The slices whose resamples can be taken from the blocks.
  kernels::RankBlocks blocks{};
};

/// With a focus for each slice, the blocks far from it are joined.
SliceBlocks rank_blocks(const SamplingDesign& design, const CondenseRule& rule,
                        RankedScores& ranked, Range slices, Resolution resolution,
                        const std::vector<kernels::Focus>& focuses = {});

class InMemoryRanking final : public RankedScores {
 public:
  InMemoryRanking(SamplingDesign& design, ModelData& model, kernels::Layout layout, RankingUse use,
                  Buckets buckets = {});

  const kernels::Ranking& ranking() const { return ranking_; }

  kernels::RocSweep sweep(const kernels::SweepRequest& request) override {
    return backend_.sweep(ranking_, request);
  }
  kernels::Curves curves(const kernels::CurveRequest& request) override {
    return backend_.curves(ranking_, request);
  }
  Array<kernels::BlockPiece> cut_blocks(const kernels::SweepRequest& request,
                                        Resolution resolution) override {
    return backend_.cut_blocks(ranking_, request, resolution);
  }
  Array<Sums> influences(const kernels::SweepRequest& request) override {
    return backend_.influences(ranking_, request, {});
  }
  bool has_keys() const override { return ranking_.sorted.key.data() != nullptr; }

 private:
  Backend& backend_;
  kernels::Ranking ranking_;
};

}  // namespace bulkmetrics::host
