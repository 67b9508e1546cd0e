// From tallies to the values of a metric in every resample.
#pragma once

#include <vector>

#include "kernels/metrics/catalogue.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

template <class Metric>
struct ValueAt {
  Formula formula;
  const Selection* selections;
  i64 slices;

  double* values;

  BM_INLINE void operator()(i64 result, i64 lane) const {
    const i64 selection = result < slices ? 0 : result / slices;
    values[result * formula.lanes + lane] =
        value_of<Metric>(formula, selections[selection], result - selection * slices, lane).number;
  }
};

template <class Exec>
Array<double> apply_formula(Exec& exec, const Formula& formula,
                            const std::vector<Selection>& selections, i64 slices) {
  const Array<Selection> uploaded(exec.memory(), selections);
  // An average reads all the cells of its slice, and a column's value one.
  const i64 cost = 4 * divide_up(formula.width, uploaded.size());
  Array<double> values(exec.memory(), uploaded.size() * slices * formula.lanes);
  with_descriptor(formula.metric, [&](auto descriptor) {
    exec.for_each_pair(
        uploaded.size() * slices, formula.lanes,
        ValueAt<decltype(descriptor)>{formula, uploaded.data(), slices, values.data()}, cost);
  });
  return values;
}

template <class Exec>
GroupTerms group_aucs(Exec& exec, const Array<Sums>& tallies, double negative_weight) {
  Memory& memory = exec.memory();
  const i64 groups = tallies.size();
  GroupTerms found{{memory, groups}, {memory, groups}, {memory, groups}};
  const Sums* tally = tallies.data();
  double* weighted_auc = found.weighted.data();
  double* weight = found.weight.data();
  u8* defined = found.defined.data();
  exec.for_each(groups, [=] BM_LAMBDA(i64 group) {
    const auto own = named<RankingTally>(tally[group]);
    const double value = RocAuc::value(own).number;
    const bool has_value = !std::isnan(value);
    weight[group] = has_value ? own.positives + own.negatives * negative_weight : 0;
    weighted_auc[group] = has_value ? value * weight[group] : 0;
    defined[group] = has_value ? 1 : 0;
  });
  return found;
}

}  // namespace bulkmetrics::kernels
