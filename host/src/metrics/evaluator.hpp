// A metric evaluator computes the metrics that share one pass over the rows, for one model in one
// slicing: first their observed values, then their values in every resample.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>

#include "aggregate/aggregator.hpp"
#include "aggregate/condense_rule.hpp"
#include "kernels/cpu/workers.hpp"
#include "kernels/metrics/formula.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics::host {

/// From this many classes in a mean on, their biases add up faster than their noise does.
constexpr i64 kManyParts = 10;

/// One number to estimate in every slice: a metric, for one class or averaged over the classes.
struct Estimand {
  const Metric* metric;
  Average average = Average::None;
  i32 label = -1;  // The class, or -1 if the value is not that of one class.

  Pass pass() const { return metric->info->pass; }
  /// A micro average ranks the scores of all classes together, which takes a pass of its own.
  bool pools_classes() const { return pass() == Pass::Ranking && average == Average::Micro; }
  /// Estimands with the same key share an evaluator.
  std::tuple<Pass, bool, std::string> pass_key() const {
    const bool is_apart =
        pass() == Pass::Formula || pass() == Pass::TermQuantiles || pass() == Pass::GroupMeans;
    return {pass(), pools_classes(), is_apart ? metric->name : ""};
  }
};

/// Whether the metric has a value for each class in this task, and averages of those.
bool is_by_class(const Metric& metric, Task task);

/// The estimand that stands for a metric in a formula: its macro average, or for a count the total.
Estimand leading_estimand(const Metric& metric, Task task);

/// Computes a value from tallies in host memory that hold a single resample.
Value value_on_host(const kernels::Formula& formula, kernels::Selection selection, i64 slice);

/// What is summed for a metric whose tallies are sums over the rows.
SumQuery sum_query_of(const Metric& metric, Task task);
/// The number of tallies that the query makes in each slice and resample.
i64 cells_of(const SumQuery& query, i64 score_columns);

/// Gives an estimand's observed value in a slice. Slices are numbered from 0 within the batch.
using ObservedValues = std::function<Value(const Estimand& estimand, i64 slice)>;
/// Gives the values of one metric's estimands at [estimand][slice][resample], on the back end.
using ResampledValues = std::function<Array<double>(std::span<const Estimand> estimands)>;

class MetricEvaluator {
 public:
  MetricEvaluator() = default;
  MetricEvaluator(const MetricEvaluator&) = delete;
  MetricEvaluator& operator=(const MetricEvaluator&) = delete;
  virtual ~MetricEvaluator() = default;

  /// The number of tallies that one slice has in one resample.
  virtual i64 cells_per_slice() const = 0;
  /// How many evaluators hold that many tallies at once, if this one combines several.
  virtual i64 parts() const { return 1; }
  virtual ObservedValues observe(Range slices) = 0;
  /// `slices` must be those of the last call to `observe`, whose tallies this may use.
  virtual ResampledValues resample(Range slices, const Resampling& resampling) = 0;

  /// Tells at [estimand][slice] which of one metric's records can have condensed resamples. These
  /// must be the slices that were last observed. By default none can.
  virtual Flags can_condense(Range slices, std::span<const Estimand> estimands) {
    return Flags(estimands.size() * slices.size());
  }
  /// Like `resample`, but its values hold only for the records that can be condensed.
  virtual ResampledValues resample_condensed(Range slices, const Resampling& resampling) {
    return resample(slices, resampling);
  }
  /// The memory that condensing a large slice takes, counted in tallies.
  virtual i64 condensed_size(i64 /*slice*/) const { return 0; }
  /// Whether `resample` can skip single classes of a slice, and not only whole slices.
  virtual bool skips_classes() const { return false; }

  /// Returns an unweighted evaluator that takes over this one's work, or null if none can.
  virtual std::unique_ptr<MetricEvaluator> without_weights(SamplingDesign& /*unweighted*/) {
    return nullptr;
  }
};

/// The arguments of every evaluator. `metrics` are the distinct metrics that it will be asked for.
struct EvaluatorContext {
  Aggregator& aggregator;
  SamplingDesign& design;
  const SampleSizes& sample_sizes;
  ModelData& model;
  std::span<const Metric* const> metrics;
  kernels::Workers& workers;
  std::vector<Warning>& warnings;
  /// A slow evaluator reports here the share of one call of `resample` that is done.
  std::function<void(double)> advance{};

  CondenseRule condense_rule() const { return {design, sample_sizes}; }
  /// It finds the edges of bins of equal weight first.
  RowSums sum(SumQuery query) const;
};

/// Applies the metrics' formulas to tables of tallies. Only the observed tallies are downloaded.
class TallyEvaluator : public MetricEvaluator {
 public:
  explicit TallyEvaluator(SamplingDesign& design) : design(design) {}

  ObservedValues observe(Range slices) override;
  ResampledValues resample(Range slices, const Resampling& resampling) override;

 protected:
  virtual std::vector<Tallies> tally(Range slices, const Resampling& resampling) = 0;

  std::size_t table_of(const Metric* metric) const;
  /// Applies one metric's formula to tallies of the slices that were last observed.
  Array<double> values_of(std::span<const Estimand> estimands, const Tallies& tallies) const;
  const Tallies& observed(const Metric* metric) const { return observed_[table_of(metric)]; }

  SamplingDesign& design;
  std::map<const Metric*, std::size_t> tables;  // A metric not listed here reads table 0.

 private:
  std::vector<Tallies> observed_;
};

/// An evaluator whose tallies are sums over the rows.
class SumEvaluator : public TallyEvaluator {
 public:
  explicit SumEvaluator(const EvaluatorContext& context)
      : TallyEvaluator(context.design), rule(context.condense_rule()) {}

  /// Adds a table with `cells` tallies for each slice. The metrics in `readers` are computed from
  /// it, and a metric that is never listed as a reader uses the first table.
  void add(RowSums sums, i64 cells, const std::vector<const Metric*>& readers = {});
  /// Adds the table that each of the context's metrics asks for.
  void add_tables(const EvaluatorContext& context);
  i64 cells_per_slice() const override { return cells_; }

  ObservedValues observe(Range slices) override;
  Flags can_condense(Range slices, std::span<const Estimand> estimands) override;
  ResampledValues resample_condensed(Range slices, const Resampling& resampling) override;
  i64 condensed_size(i64 slice) const override;

 protected:
  std::vector<Tallies> tally(Range slices, const Resampling& resampling) override;

  CondenseRule rule;

 private:
  std::vector<RowSums> sums_;
  std::map<std::size_t, Tallies> by_bucket_;  // Of each table, in the slices last observed.
  i64 cells_ = 0;
};

/// An evaluator that computes each resample's values on the host.
class HostEvaluator : public MetricEvaluator {
 public:
  explicit HostEvaluator(const EvaluatorContext& context)
      : design(context.design), workers_(context.workers) {}

  ObservedValues observe(Range slices) override;
  ResampledValues resample(Range slices, const Resampling& resampling) override;

 protected:
  using ValueAt = std::function<Value(const Estimand& estimand, i64 slice, i64 resample)>;
  virtual ValueAt tally(Range slices, const Resampling& resampling) = 0;
  ResampledValues values_of(ValueAt value_at, Range slices, const Resampling& resampling);

  SamplingDesign& design;

 private:
  kernels::Workers& workers_;
};

/// Tables of buckets may take four times the memory of the resamples. Counting them in full would
/// leave so few slices in a batch that out of core the passes over the rows cost more.
constexpr i64 kBucketsPerTally = 4;

/// Makes the evaluator of the estimand's pass over the rows, which must not be `Pass::Custom`.
std::unique_ptr<MetricEvaluator> make_evaluator(const Estimand& estimand,
                                                const EvaluatorContext& context);

std::unique_ptr<MetricEvaluator> make_ranking(const EvaluatorContext& context,
                                              kernels::Layout layout);
std::unique_ptr<MetricEvaluator> make_group_means(const EvaluatorContext& context);
/// `model` is the context's own, or a stand-in that outlives the evaluator.
std::unique_ptr<MetricEvaluator> make_confusion(const EvaluatorContext& context, ModelData& model);
/// This serves any metrics that need nothing but their `sum_query_of`.
std::unique_ptr<MetricEvaluator> make_sums(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_probability(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_regression(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_quantiles(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_formula(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_term_sums(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_function(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_group_values(const EvaluatorContext& context);

}  // namespace bulkmetrics::host
