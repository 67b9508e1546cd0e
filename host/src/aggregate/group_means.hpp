// Sums the values that groups have, where the groups have not replaced their rows.
#pragma once

#include <functional>

#include "aggregate/aggregator.hpp"

namespace bulkmetrics::host {

/// Gives each slice of a design without resamples its value and its weight.
using GroupJudge = std::function<kernels::GroupTerms(SamplingDesign& by_group)>;

/// A group that spans slices is judged in each by the rows that it has there.
RowSums sum_over_groups(const SamplingDesign& design, const GroupJudge& judge);

RowSums sum_group_aucs(const SamplingDesign& design, ModelData& model);

/// Leaves out the groups whose value is NaN. Without weights, each weighs 1.
kernels::GroupTerms group_terms(Backend& backend, const View& values, const double* weights);

inline Terms terms_of(const kernels::GroupTerms& groups) {
  return {
      .a = view_of(groups.weighted), .b = view_of(groups.weight), .label = groups.defined.data()};
}

}  // namespace bulkmetrics::host
