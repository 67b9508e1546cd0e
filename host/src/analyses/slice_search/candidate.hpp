// A slice that the search considers, and what it is chosen from.
#pragma once

#include <algorithm>
#include <span>

#include "analyses/slice_search/bins.hpp"
#include "core/session.hpp"

namespace bulkmetrics::host {

using kernels::Conditions;
using kernels::FeatureSet;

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

struct ChoiceOfSlices {
  const std::vector<FeatureBins>& features;
  const std::vector<FeatureSet>& sets;
  kernels::FixedPoint scales;
  i64 min_rows;  // Among the rows that choose.
  i64 most;
};

}  // namespace bulkmetrics::host
