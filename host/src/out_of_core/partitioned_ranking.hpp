// A ranking cut into score ranges, whose tallies merge as those of tiles do.
#pragma once

#include "out_of_core/job.hpp"

namespace bulkmetrics::host {

class RankedInParts final : public Ranked {
 public:
  RankedInParts(const Job& job, const Design& design, i32 model, kernels::Layout layout,
                bool keep_scores);

  kernels::RocSweep sweep(const kernels::SweepRequest& request) override;
  kernels::Curves curves(i64 most_points) override;

 private:
  struct Part {
    Ends ends;
    std::vector<Handle> pieces;
    Handle stored;
    bool starts_among_positives = false;
    Seam seam;
    Joining::Reply summary;

    Range segments() const { return {ends.first.segment, ends.last.segment + 1}; }
  };

  /// The first pass over the parts that have any of some segments.
  struct Pass;

  std::vector<Place> choose_cuts(const Setting& setting, kernels::Layout layout, i64 items) const;
  void split(const Splitting& step);
  void join(const Joining& step);
  Pass first_pass(const kernels::SweepRequest& request) const;
  /// Adds the step metrics and the bands of every part.
  void second_pass(const Pass& pass, const kernels::SweepRequest& request,
                   Sweeping::Reply& all) const;

  const Job& job_;
  kernels::Memory& memory_;
  i64 segments_;
  std::vector<Part> parts_;
};

}  // namespace bulkmetrics::host
