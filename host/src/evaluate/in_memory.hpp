#pragma once

#include "aggregate/aggregator.hpp"
#include "core/problem.hpp"

namespace bulkmetrics::host {

/// Runs the kernels on prepared data whose rows are all in the back end's memory.
class InMemoryAggregator final : public Aggregator {
 public:
  InMemoryAggregator() = default;
  explicit InMemoryAggregator(const Options& options) : has_figures_(wants_figures(options)) {}

  SampleSizes sample_sizes(SamplingDesign& design) override {
    last_ = {};  // A new slicing begins.
    return SampleSizes(design);
  }
  RowSums sum(SamplingDesign& design, ModelData& model, const SumQuery& query) override;
  std::shared_ptr<RankedScores> rank(SamplingDesign& design, ModelData& model,
                                     kernels::Layout layout, RankingUse use,
                                     Buckets buckets) override;

 private:
  Array<i64> count_confusion(SamplingDesign& design, ModelData& model) override;

  /// The last ranking of a binary model that no resample reads row by row.
  struct Kept {
    std::shared_ptr<RankedScores> ranked;
    const ModelData* model = nullptr;
    bool is_weighted = false;
  };

  bool has_figures_ = false;
  Kept last_;
};

/// Gives each of some rows its tally, as if it were a slice of its own with weight 1.
using RowTallies = std::function<Array<Sums>(Range rows)>;
/// `SumKind::Outcomes` is only for a binary task here.
RowTallies tally_each_row(SamplingDesign& design, ModelData& model, const SumQuery& query);

/// Sums a per-row value that an analysis has computed, with the rows' weights, in each slice.
RowSums sum_values(SamplingDesign& design, const View& values);

}  // namespace bulkmetrics::host
