// Keeps the sums of a regression or a mean for every slice, so that its rows need not be stored. A
// slice has its sums by bucket, and until it is large enough to be condensed also those of each
// resample. Rows that cannot go into buckets have the latter alone.
#pragma once

#include <map>

#include "evaluate/plan.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {

class RunningSums final : public Aggregator {
 public:
  RunningSums() = default;
  /// Sums one batch that will be added to `earlier`. `data.slicings` must hold every slicing.
  RunningSums(PreparedData& data, const Plan& plan, const Bootstrap& bootstrap,
              const RunningSums& earlier);

  BM_FIELDS(resamples_, sums_per_slice_, slicings_, AddedIn{2, condensed_}, AddedIn{3, scale_})

  /// Throws if adding `other` would exceed the limit on slices or on running sums.
  void check_room_for(const RunningSums& other) const;
  void add(Backend& cpu, const Bootstrap& bootstrap, RunningSums other);
  /// Changes the power of two that the weights in the sums were multiplied by.
  void rescale(double scale);
  /// Shuffles the resamples before a merge with `rows` other rows, which used the same random
  /// draws. The shuffle also depends on `own_rows`, so that a chain of merges never repeats one.
  void decouple_from(i64 rows, i64 own_rows, u64 seed);

  /// See `order_of_models`.
  void reorder(const std::vector<std::size_t>& order);

  std::vector<std::vector<SliceKey>> keys() const;
  bool has_buckets() const;
  /// Without buckets, whether the sums of the resamples were made from some.
  bool is_condensed() const { return condensed_; }

  /// Tells whether the metric's sums were kept. An accumulator from an older release may lack them.
  bool can_compute(const Metric& metric) const;

  SampleSizes sample_sizes(SamplingDesign& design) override;
  /// The table is empty for terms that an older release did not keep.
  RowSums sum(SamplingDesign& design, ModelData& model, const SumQuery& query) override;

 private:
  /// Each list is at [model][lane]. The first lane holds the observed rows. The others are buckets,
  /// or else the bootstrap resamples and then the jackknife's.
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
    std::vector<std::vector<Sums>*> lists();
    /// Replaces the lanes after the first of each model.
    void rewrite(i64 models, const std::function<SumTable(SumTable lanes)>& change);
  };

  struct Slice {
    SampleSize size;
    SliceSums drawn;
    SliceSums unweighted;  // This is filled only if there are weights, and is not resampled.

    SliceSums by_bucket;
    BM_FIELDS(size, drawn, unweighted, AddedIn{5, by_bucket})

    SliceSums& weighted() { return by_bucket.errors.empty() ? drawn : by_bucket; }
  };

  static std::vector<SliceSums> sums_by_slice(SamplingDesign& design, PreparedData& data,
                                              const Plan& plan,
                                              const std::vector<Resampling>& lanes);
  /// Turns the buckets into sums of each resample, so that they can join rows that have only those.
  void resample_buckets(Backend& cpu, const Bootstrap& bootstrap);
  i64 models() const;
  const Slice& whole() const { return slicings_[0].begin()->second; }
  Array<i64> count_confusion(SamplingDesign& design, ModelData& model) override;

  bool condensed_ = false;
  double scale_ = 1;
  i64 resamples_ = 0;
  i64 sums_per_slice_ = 0;  // This counts the sums of all models together.
  std::vector<std::map<SliceKey, Slice, KeyOrder>> slicings_;
  std::vector<Slice*> listed_;  // These are the slices of the last call to `sample_sizes`.
};

}  // namespace bulkmetrics::host
