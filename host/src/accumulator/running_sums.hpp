// A regression's sums for every slice and resample, kept in place of its rows.
#pragma once

#include <map>

#include "aggregate/aggregator.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {

class RunningSums final : public Aggregator {
 public:
  RunningSums() = default;
  /// Of one batch. `data` has every slicing.
  RunningSums(PreparedData& data, const Bootstrap& bootstrap);

  BM_FIELDS(resamples_, lanes_, slicings_)

  /// Throws if the two would be too large together.
  void check_room_for(const RunningSums& other) const;
  void add(RunningSums other);
  /// Makes the resamples independent of those of `rows` other rows, whose keys these share. The
  /// shuffle also depends on `own_rows`, so that a chain of merges never repeats one.
  void decouple_from(i64 rows, i64 own_rows, u64 seed);

  std::vector<std::vector<SliceKey>> keys() const;

  SampleSizes sample_sizes(const SamplingDesign& design) override;
  SumTable sum(const SamplingDesign& design, i32 model, const SumQuery& query, Range slices,
               const Resampling& resampling) override;
  std::unique_ptr<RankedScores> rank(const SamplingDesign& design, i32 model,
                                     kernels::Layout layout) override;
  std::vector<i64> confusion_counts(const SamplingDesign& design, i32 model) override;

 private:
  /// At [model][lane]. The lanes are the observed data, then the bootstrap and the jackknife.
  struct SliceSums {
    std::vector<Sums> errors;
    std::vector<Sums> spreads;
    double centre = 0;  // Of the spreads.

    BM_FIELDS(errors, spreads, centre)

    void add(SliceSums other);
    void recentre(double mean);
  };

  struct Slice {
    SampleSize size;
    SliceSums weighted;
    SliceSums unweighted;  // If there are weights. It has only the observed lane.

    BM_FIELDS(size, weighted, unweighted)
  };

  static std::vector<SliceSums> sums_by_slice(SamplingDesign& design, PreparedData& data);

  i64 resamples_ = 0;
  i64 lanes_ = 0;  // For all models.
  std::vector<std::map<SliceKey, Slice, KeyOrder>> slicings_;
  std::vector<const Slice*> listed_;  // Those of the slicing whose census was last taken.
};

}  // namespace bulkmetrics::host
