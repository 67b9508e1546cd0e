// Chooses weak slices on one half of the rows. The losses are summed into a table for every set of
// features. The cell that explains most of them is chosen, its excess is taken off its rows, and
// that is repeated. So no slice is chosen for what an earlier one already explains.
#pragma once

#include "analyses/slice_search/candidate.hpp"

namespace bulkmetrics::host {

using kernels::SearchRows;

/// Throws if so many features make too large a search, whatever their values.
void check_search_size(i64 features, i64 depth, i64 rows);

/// Lists the empty set and each set of up to `depth` features, and places their tables.
std::vector<FeatureSet> feature_sets(const std::vector<i32>& bins, i64 depth);

/// The tables of some feature sets in a back end's memory. They start empty.
class Tables {
 public:
  Tables(Backend& backend, const std::vector<FeatureSet>& sets, const kernels::FixedPoint& scales);

  const kernels::LossTables& view() const { return view_; }
  /// Applies the update to all rows, and tells `advance` the share that is done.
  void update(const SearchRows& rows, kernels::TableUpdate change,
              const std::function<void(double)>& advance) const;

 private:
  const FeatureSet* first_of_size(i32 features) const;

  Backend& backend_;
  const std::vector<FeatureSet>& sets_;
  Array<FeatureSet> uploaded_;
  Array<u8> cells_;
  kernels::LossTables view_;
};

/// Scales that keep the sums of rows with these moments within 64 bits.
kernels::FixedPoint fixed_point_for(const kernels::LossMoments& all);

std::vector<Candidate> choose_slices(const Session& session, const SearchRows& rows,
                                     const ChoiceOfSlices& choice);

}  // namespace bulkmetrics::host
