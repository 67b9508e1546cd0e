// Chooses weak slices on one half of the rows. The losses are summed into a table for every set of
// features. The cell that explains most of them is chosen, its excess is taken off its rows, and
// that is repeated. So no slice is chosen for what an earlier one already explains.
#pragma once

#include <algorithm>
#include <span>

#include "analyses/slice_search/bins.hpp"
#include "core/session.hpp"

namespace bulkmetrics::host {

using kernels::Conditions;
using kernels::FeatureSet;
using kernels::SearchRows;

/// A slice, whose conditions are on `size` features in rising order.
struct Candidate {
  Conditions conditions{};
  i32 size = 0;

  /// The slice without one of its conditions.
  Conditions parent(i32 place) const {
    Conditions others = conditions;
    others[place] = {};
    return others;
  }

  bool lies_within(const Candidate& other) const {
    return std::ranges::all_of(std::span(other.conditions).first(other.size), [&](auto wide) {
      return std::ranges::any_of(std::span(conditions).first(size), [&](auto own) {
        return own.feature == wide.feature && own.first >= wide.first && own.last <= wide.last;
      });
    });
  }
};

/// Throws if so many features make too large a search, whatever their values.
void check_search_size(i64 features, i64 depth, i64 rows);

/// Lists the empty set and each set of up to `depth` features, and places their tables.
std::vector<FeatureSet> feature_sets(const std::vector<i32>& bins, i64 depth);

/// Scales that keep the sums of rows with these moments within 64 bits.
kernels::FixedPoint fixed_point_for(const kernels::LossMoments& all);

struct ChoiceOfSlices {
  const std::vector<FeatureBins>& features;
  const std::vector<FeatureSet>& sets;
  kernels::FixedPoint scales;
  i64 min_rows;
  i64 most;
};

std::vector<Candidate> choose_slices(const Session& session, const SearchRows& rows,
                                     const ChoiceOfSlices& choice);

}  // namespace bulkmetrics::host
