// A regression's sums for every slice and resample, kept in place of its rows.
#pragma once

#include <map>

#include "evaluate/plan.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {

class RunningSums final : public Aggregator {
 public:
  RunningSums() = default;
  /// Of one batch. `data` has every slicing.
  RunningSums(PreparedData& data, const Plan& plan, const Bootstrap& bootstrap);

  BM_FIELDS(resamples_, sums_per_slice_, slicings_)

  /// Throws if the two would be too large together.
  void check_room_for(const RunningSums& other) const;
  void add(RunningSums other);
  /// Makes the resamples independent of those of `rows` other rows, whose keys these share. The
  /// shuffle also depends on `own_rows`, so that a chain of merges never repeats one.
  void decouple_from(i64 rows, i64 own_rows, u64 seed);

  std::vector<std::vector<SliceKey>> keys() const;

  /// Whether there are sums for the metric. Those saved before it existed have none.
  bool can_compute(const Metric& metric) const;

  SampleSizes sample_sizes(SamplingDesign& design) override;
  RowSums sum(SamplingDesign& design, ModelData& model, const SumQuery& query) override;
  std::shared_ptr<RankedScores> rank(SamplingDesign& design, ModelData& model,
                                     kernels::Layout layout, RankingUse use) override;

 private:
  /// Each list is at [model][resample], where the observed rows come first, then the bootstrap
  /// resamples, then the jackknife's.
  struct SliceSums {
    std::vector<Sums> errors;
    std::vector<Sums> spreads;
    double centre = 0;                             // The number that the spreads are measured from.
    std::map<TermKind, std::vector<Sums>> others;  // Only those that some metric reads.

    BM_FIELDS(errors, spreads, centre, AddedIn{2, others})

    std::vector<Sums>& of(TermKind terms);
    void add(SliceSums other);
    void recentre(double mean);
  };

  struct Slice {
    SampleSize size;
    SliceSums weighted;
    SliceSums unweighted;  // If there are weights. It has only the observed lane.

    BM_FIELDS(size, weighted, unweighted)
  };

  static std::vector<SliceSums> sums_by_slice(SamplingDesign& design, PreparedData& data,
                                              const Plan& plan);
  Array<i64> count_confusion(SamplingDesign& design, ModelData& model) override;

  i64 resamples_ = 0;
  i64 sums_per_slice_ = 0;  // For all models.
  std::vector<std::map<SliceKey, Slice, KeyOrder>> slicings_;
  std::vector<Slice*> listed_;  // Those of the slicing whose census was last taken.
};

}  // namespace bulkmetrics::host
