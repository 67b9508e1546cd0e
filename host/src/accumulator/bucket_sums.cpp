#include "accumulator/bucket_sums.hpp"

#include <cmath>

#include "accumulator/model_order.hpp"
#include "aggregate/condense_rule.hpp"
#include "aggregate/outcomes.hpp"
#include "evaluate/in_memory.hpp"
#include "evaluate/serial_errors.hpp"

namespace bulkmetrics::host {

BucketSums::BucketSums(const Problem& problem, PreparedData& data, const Options& options)
    : rows_(data.rows), scale_(data.weights ? data.weights->scale : 1) {
  SamplingDesign design(data, data.slicings[0], options.bootstrap, true);
  SamplingDesign plain(data, data.slicings[0], {.resamples = 0}, false);
  sizes_ = SampleSizes(design);
  std::set<std::pair<SumKind, i32>> queries;
  for (const Metric& metric : make_plan(data, options).metrics) {
    const SumQuery query = sum_query_of(metric, data.task);
    queries.insert({query.kind, query.size});
    if (query.kind == SumKind::Outcomes && collapses_outcomes(plain))
      queries.insert({SumKind::Matrix, 0});
  }
  InMemoryAggregator aggregator;
  for (ModelData& model : data.models) {
    auto& tables = models_.emplace_back();
    for (const auto& [kind, size] : queries) {
      const RowSums sums = aggregator.sum(design, model, {kind, size});
      Table& table = tables[{kind, size}];
      table.observed = sums({0, 1}, {}).to_host();
      table.unweighted = data.weights
                             ? aggregator.sum(plain, model, {kind, size})({0, 1}, {}).to_host()
                             : table.observed;
      if (design.is_resampled() && kind != SumKind::Matrix)
        table.by_bucket = sums({0, 1}, Resampling::by_bucket({kKeptBuckets})).to_host();
    }
  }
  if (data.rows_before > 0 || !has_intervals(options.bootstrap)) return;
  const auto known = std::ssize(data.warnings);
  FirstRows(problem, data).warn_if_serial(data);
  warnings_.assign(data.warnings.begin() + known, data.warnings.end());
}

void BucketSums::add(BucketSums other) {
  if (rows_ == 0) *this = std::exchange(other, {});
  if (other.rows_ == 0) return;
  // The larger weights decide the scale, so that nothing overflows.
  if (sizes_.total(0).weight == 0 || (other.sizes_.total(0).weight > 0 && other.scale_ < scale_))
    rescale(other.scale_);
  other.rescale(scale_);
  rows_ += other.rows_;
  sizes_.add(other.sizes_);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    for (auto& [query, table] : models_[model]) {
      const Table& theirs = other.models_[model].at(query);
      table.observed.add(theirs.observed);
      table.unweighted.add(theirs.unweighted);
      table.by_bucket.add(theirs.by_bucket);
    }
  }
}

void BucketSums::rescale(double scale) {
  const int shift = std::ilogb(scale) - std::ilogb(std::exchange(scale_, scale));
  if (shift == 0) return;
  sizes_.shift_weights(shift);
  for (auto& tables : models_) {
    for (auto& [query, table] : tables) {
      shift_weights(shift, table.observed.sums);
      shift_weights(shift, table.by_bucket.sums);
    }
  }
}

void BucketSums::decouple_from(i64 rows) {
  const auto turn = static_cast<i64>(kernels::philox(rows_, rows, 0, kernels::kShuffleStream)[0] %
                                     (kKeptBuckets - 1)) +
                    1;
  for (auto& tables : models_) {
    for (auto& [query, table] : tables) {
      std::vector<Sums>& sums = table.by_bucket.sums;
      for (auto cell = sums.begin(); rows > 0 && cell != sums.end(); cell += kKeptBuckets)
        std::rotate(cell, cell + turn, cell + kKeptBuckets);
    }
  }
}

void BucketSums::reorder(const std::vector<std::size_t>& order) { reorder_models(order, models_); }

RowSums BucketSums::sum(SamplingDesign& design, ModelData& model, const SumQuery& query) {
  const Table& table = models_[model.index].at({query.kind, query.size});

  return [&table, &design](Range /*slices*/, const Resampling& resampling) {
    Backend& backend = design.data.backend();
    if (resampling.kind == DrawKind::Observed)
      return upload(backend, design.is_weighted() ? table.observed : table.unweighted);
    return resample_buckets(backend, upload(backend, table.by_bucket.folded(kMostBuckets)),
                            resampling.of({kMostBuckets}));
  };
}

Array<i64> BucketSums::count_confusion(SamplingDesign& design, ModelData& model) {
  std::vector<i64> counts;
  for (const Sums& cell : models_[model.index].at({SumKind::Matrix, 0}).unweighted.sums)
    counts.push_back(static_cast<i64>(cell.of[0]));
  return {design.data.backend().memory(), counts};
}

}  // namespace bulkmetrics::host
