// Keeps a classifier's sums by bucket, so that its rows need not be stored. Buckets add up over
// batches and shards, and are resampled only when a result is asked for.
#pragma once

#include "evaluate/plan.hpp"

namespace bulkmetrics::host {

/// Saved accumulators hold this many. They are folded into the fewer that a result resamples.
constexpr i64 kKeptBuckets = 8192;

class BucketSums final : public Aggregator {
 public:
  BucketSums() = default;
  /// Sums some rows. `data.slicings` must hold the whole data alone.
  BucketSums(const Problem& problem, PreparedData& data, const Options& options);

  BM_FIELDS(rows_, scale_, sizes_, models_, warnings_)

  i64 rows() const { return rows_; }
  /// What the first rows gave cause to warn of.
  const std::vector<Warning>& warnings() const { return warnings_; }
  void add(BucketSums other);
  /// Changes the power of two that the weights in the sums were multiplied by.
  void rescale(double scale);
  /// Moves the buckets round before a merge with `rows` other rows, which were numbered from 0 too.
  void decouple_from(i64 rows);
  void reorder(const std::vector<std::size_t>& order);

  SampleSizes sample_sizes(SamplingDesign& /*design*/) override {
    sizes_.find_smallest_classes();
    return sizes_;
  }
  RowSums sum(SamplingDesign& design, ModelData& model, const SumQuery& query) override;

 private:
  struct Table {
    SumTable observed;
    SumTable unweighted;
    SumTable by_bucket;
    BM_FIELDS(observed, unweighted, by_bucket)
  };

  Array<i64> count_confusion(SamplingDesign& design, ModelData& model) override;

  i64 rows_ = 0;
  double scale_ = 1;
  SampleSizes sizes_;
  std::vector<std::map<std::pair<SumKind, i32>, Table>>
      models_;  // The key is a query's kind and size.
  std::vector<Warning> warnings_;
};

}  // namespace bulkmetrics::host
