// A ranking cut into score ranges, whose tallies merge as those of tiles do.
#pragma once

#include "out_of_core/job.hpp"

namespace bulkmetrics::host {

class PartitionedRanking final : public RankedScores {
 public:
  PartitionedRanking(const OutOfCoreJob& job, const SamplingDesign& design, i32 model,
                     kernels::Layout layout, bool keep_scores);

  kernels::RocSweep sweep(const kernels::SweepRequest& request) override;
  kernels::Curves curves(i64 max_points) override;

 private:
  struct Partition {
    KeyRange key_range;
    std::vector<Handle> shuffle_blocks;
    Handle stored;
    bool starts_among_positives = false;
    Boundary boundary;
    MergePartition::Reply summary;

    Range segments() const { return {key_range.first.segment, key_range.last.segment + 1}; }
  };

  /// The first pass over the parts that have any of some segments.
  struct Pass;

  std::vector<SortKey> choose_splitters(const BlockSettings& settings, kernels::Layout layout,
                                        i64 items) const;
  void split(const SortAndSplit& task);
  void join(const MergePartition& task);
  Pass first_pass(const kernels::SweepRequest& request) const;
  /// Adds the step metrics and the bands of every partition.
  void second_pass(const Pass& pass, const kernels::SweepRequest& request,
                   SweepPartition::Reply& all) const;

  const OutOfCoreJob& job_;
  kernels::Memory& memory_;
  i64 segments_;
  std::vector<Partition> partitions_;
};

}  // namespace bulkmetrics::host
