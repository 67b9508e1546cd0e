// Ranks out of core: scores are split into partitions by range, and their tallies merged in order.
#pragma once

#include "out_of_core/job.hpp"

namespace bulkmetrics::host {

class PartitionedRanking final : public RankedScores {
 public:
  PartitionedRanking(const OutOfCoreJob& job, const SamplingDesign& design, i32 model,
                     kernels::Layout layout, bool keep_scores);

  kernels::RocSweep sweep(const kernels::SweepRequest& request) override;
  kernels::Curves curves(const kernels::CurveRequest& wanted) override;
  Array<kernels::BlockPiece> cut_blocks(const kernels::SweepRequest& request,
                                        kernels::Resolution resolution) override;
  Array<Sums> influences(const kernels::SweepRequest& request) override;
  bool has_keys() const override { return has_keys_; }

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

  /// The tallies from a first pass over the partitions, which tell each where its sweep starts.
  struct Pass;

  std::vector<SortKey> choose_splitters(const BlockSettings& settings, kernels::Layout layout,
                                        i64 items) const;
  void split(const SortAndSplit& task);
  void join(const MergePartition& task);
  Pass first_pass(const kernels::SweepRequest& request) const;
  /// Adds the metrics and bands that depend on where each partition starts in the whole ranking.
  void second_pass(const Pass& pass, const kernels::SweepRequest& request,
                   SweepPartition::Reply& all) const;

  /// Gives one for each partition that the pass visits.
  std::vector<kernels::InfluenceCarry> carries_from_below(
      const Pass& pass, const kernels::SweepRequest& request) const;

  const OutOfCoreJob& job_;
  kernels::Memory& memory_;
  i64 segments_;
  bool has_keys_;
  std::vector<Partition> partitions_;
};

}  // namespace bulkmetrics::host
