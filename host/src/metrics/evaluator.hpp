// A family is the metrics that share a pass over the rows, for one model in one slicing.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>

#include "aggregate/aggregator.hpp"
#include "evaluate/plan.hpp"
#include "kernels/cpu/workers.hpp"

namespace bulkmetrics::host {

/// The observed value of a target in a slice, which is counted from the first of its batch.
using ObservedValues = std::function<Value(const Estimand& estimand, i64 slice)>;
/// The values of some targets of one metric at [target][slice][resample], on the back end.
using ResampledValues = std::function<Array<double>(std::span<const Estimand> estimands)>;

class MetricEvaluator {
 public:
  MetricEvaluator() = default;
  MetricEvaluator(const MetricEvaluator&) = delete;
  MetricEvaluator& operator=(const MetricEvaluator&) = delete;
  virtual ~MetricEvaluator() = default;

  /// The tallies that one slice has in one resample.
  virtual i64 cells_per_slice() const = 0;
  virtual ObservedValues observe(Range slices) = 0;
  /// Of the slices that were last observed.
  virtual ResampledValues resample(Range slices, const Resampling& resampling) = 0;
  /// The family of the same rows without their weights, if it can take over this one's work.
  virtual std::unique_ptr<MetricEvaluator> without_weights(SamplingDesign& /*unweighted*/) {
    return nullptr;
  }
};

/// What a family is made from. `metrics` are the distinct ones that it will be asked for.
struct EvaluatorContext {
  SamplingDesign& design;
  ModelData& model;
  std::span<const Metric* const> metrics;
  kernels::Workers& workers;
};

/// Applies the metrics' descriptors to tables of tallies. Only the observed ones are downloaded.
class TallyEvaluator : public MetricEvaluator {
 public:
  explicit TallyEvaluator(SamplingDesign& design) : design(design) {}

  ObservedValues observe(Range slices) override;
  ResampledValues resample(Range slices, const Resampling& resampling) override;

 protected:
  virtual std::vector<Tallies> tally(Range slices, const Resampling& resampling) = 0;

  SamplingDesign& design;
  std::map<const Metric*, std::size_t> tables;  // Any other metric reads the first.

 private:
  std::size_t table_of(const Metric* metric) const;

  std::vector<Tallies> observed_;
};

/// A family whose tables are sums over the rows.
class SumEvaluator : public TallyEvaluator {
 public:
  using TallyEvaluator::TallyEvaluator;

  /// Adds a table with `cells` for each slice. Only the first can do without a `reader`.
  void add(std::unique_ptr<RowSums> sums, i64 cells, const Metric* reader = nullptr);
  i64 cells_per_slice() const override { return cells_; }

 protected:
  std::vector<Tallies> tally(Range slices, const Resampling& resampling) override;

 private:
  std::vector<std::unique_ptr<RowSums>> sums_;
  i64 cells_ = 0;
};

/// A family that works out each resample's values on the host.
class HostEvaluator : public MetricEvaluator {
 public:
  explicit HostEvaluator(const EvaluatorContext& context)
      : design(context.design), workers_(context.workers) {}

  ObservedValues observe(Range slices) override;
  ResampledValues resample(Range slices, const Resampling& resampling) override;

 protected:
  using ValueAt = std::function<Value(const Estimand& estimand, i64 slice, i64 resample)>;
  virtual ValueAt tally(Range slices, const Resampling& resampling) = 0;

  SamplingDesign& design;

 private:
  kernels::Workers& workers_;
};

std::unique_ptr<MetricEvaluator> make_ranking(const EvaluatorContext& context,
                                              kernels::Layout layout);
std::unique_ptr<MetricEvaluator> make_group_auc(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_confusion(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_row_credit(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_probability(const EvaluatorContext& context,
                                                  std::vector<Warning>& warnings);
std::unique_ptr<MetricEvaluator> make_calibration(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_regression(const EvaluatorContext& context);

}  // namespace bulkmetrics::host
