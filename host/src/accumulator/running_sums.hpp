// Keeps the sums of a regression or a mean for every slice and resample, so that its rows need not
// be stored.
#pragma once

#include <map>

#include "evaluate/plan.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {

class RunningSums final : public Aggregator {
 public:
  RunningSums() = default;
  /// Sums one batch. `data.slicings` must hold every slicing.
  RunningSums(PreparedData& data, const Plan& plan, const Bootstrap& bootstrap, bool condensed);

  BM_FIELDS(resamples_, sums_per_slice_, slicings_, AddedIn{2, condensed_}, AddedIn{3, scale_})

  /// Throws if adding `other` would exceed the limit on slices or on running sums.
  void check_room_for(const RunningSums& other) const;
  void add(RunningSums other);
  /// Changes the power of two that the weights in the sums were multiplied by.
  void rescale(double scale);
  /// Shuffles the resamples before a merge with `rows` other rows, which used the same random
  /// draws. The shuffle also depends on `own_rows`, so that a chain of merges never repeats one.
  void decouple_from(i64 rows, i64 own_rows, u64 seed);

  /// See `order_of_models`.
  void reorder(const std::vector<std::size_t>& order);

  std::vector<std::vector<SliceKey>> keys() const;
  /// Whether the rows of any batch were condensed before they were resampled.
  bool is_condensed() const { return condensed_; }

  /// Tells whether the metric's sums were kept. An accumulator from an older release may lack them.
  bool can_compute(const Metric& metric) const;

  SampleSizes sample_sizes(SamplingDesign& design) override;
  /// The table is empty for terms that an older release did not keep.
  RowSums sum(SamplingDesign& design, ModelData& model, const SumQuery& query) override;

 private:
  /// Each list is at [model][resample], where the observed rows come first, then the bootstrap
  /// resamples, then the jackknife's.
  struct SliceSums {
    std::vector<Sums> errors;
    std::vector<Sums> spreads;
    double centre = 0;                             // The spreads are measured from this number.
    std::map<TermKind, std::vector<Sums>> others;  // These are kept only if a metric reads them.

    BM_FIELDS(errors, spreads, centre, AddedIn{2, others})

    bool has(TermKind terms) const;
    std::vector<Sums>& of(TermKind terms);
    void add(SliceSums other);
    void recentre(double mean);
  };

  struct Slice {
    SampleSize size;
    SliceSums weighted;
    SliceSums unweighted;  // This is filled only if there are weights, and is not resampled.

    BM_FIELDS(size, weighted, unweighted)
  };

  std::vector<SliceSums> sums_by_slice(SamplingDesign& design, PreparedData& data,
                                       const Plan& plan) const;
  Array<i64> count_confusion(SamplingDesign& design, ModelData& model) override;

  double weight() const;

  bool condensed_ = false;
  double scale_ = 1;
  i64 resamples_ = 0;
  i64 sums_per_slice_ = 0;  // This counts the sums of all models together.
  std::vector<std::map<SliceKey, Slice, KeyOrder>> slicings_;
  std::vector<Slice*> listed_;  // These are the slices of the last call to `sample_sizes`.
};

}  // namespace bulkmetrics::host
