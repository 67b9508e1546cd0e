// Lists all metric descriptors, and applies one to the tallies of a slice.
#pragma once

#include "kernels/metrics/confusion.hpp"
#include "kernels/metrics/formula.hpp"
#include "kernels/metrics/means.hpp"
#include "kernels/metrics/parts.hpp"
#include "kernels/metrics/probability.hpp"
#include "kernels/metrics/ranking.hpp"
#include "kernels/metrics/regression.hpp"

namespace bulkmetrics::kernels {

/// Calls `use(descriptor)` for each metric, in the order in which reports list them.
template <class Use>
void for_each_descriptor(const Use& use) {
  RankingMetrics::each(use);
  ConfusionMetrics::each(use);
  BudgetMetrics::each(use);
  ProbabilityMetrics::each(use);
  RegressionMetrics::each(use);
  MeanMetrics::each(use);
  FormulaParts::each(use);
}

/// Calls `use(descriptor)` for the metric that `info` belongs to.
template <class Use>
void with_descriptor(const MetricInfo* info, const Use& use) {
  for_each_descriptor([&](auto descriptor) {
    if (&decltype(descriptor)::info == info) use(descriptor);
  });
}

template <class Metric>
concept HasCellFormula = requires {
  &Metric::value;
};

template <class Metric>
concept HasAverageFormula = requires(SliceTallies<typename Metric::Tally> cells) {
  Metric::of_slice(cells, Average::Macro);
};

template <class Metric>
concept HasSliceFormula = requires(SliceTallies<typename Metric::Tally> cells) {
  Metric::of_slice(cells);
};

template <class Metric>
concept TakesParameter = requires(typename Metric::Tally tally) {
  Metric::value(tally, 0.0);
};

template <class Tally>
concept HasSupport = requires(Tally tally) {
  tally.support();
};

template <class Metric>
BM_INLINE Value cell_value(const typename Metric::Tally& tally, [[maybe_unused]] double parameter) {
  if constexpr (TakesParameter<Metric>) {
    return Metric::value(tally, parameter);
  } else {
    return Metric::value(tally);
  }
}

/// One column's own value, the mean of the columns' values, or the value of their sum.
template <class Metric, class Tally>
BM_INLINE Value over_columns(const SliceTallies<Tally>& cells, Selection selection,
                             double parameter) {
  if constexpr (HasSupport<Tally>) {
    if (selection.average == Average::Micro) {
      Value value = cell_value<Metric>(cells.sum(), parameter);
      value.trials = kNaN;  // The classes of one row are not independent trials.
      return value;
    }
    if (selection.average != Average::None) {
      return mean_of(cells.size, selection.average, [&](i64 column) {
        const Tally tally = cells[column];
        return Part{cell_value<Metric>(tally, parameter), tally.support()};
      });
    }
  }
  return cell_value<Metric>(cells[selection.column], parameter);
}

template <class Metric>
constexpr bool kIsCount = (Metric::info.traits & kCount) != 0;

template <class Metric>
BM_INLINE Value value_of(const Formula& formula, Selection selection, i64 slice, i64 lane) {
  using Tally = typename Metric::Tally;
  const SliceTallies<Tally> cells{formula.tallies + slice * formula.width * formula.lanes + lane,
                                  formula.width, formula.lanes};
  if constexpr (HasSliceFormula<Metric> && HasCellFormula<Metric>) {
    if (formula.of_slice) return Metric::of_slice(cells);
  }
  if constexpr (HasCellFormula<Metric>) {
    Value value = over_columns<Metric>(cells, selection, formula.parameter);
    if constexpr (kIsCount<Metric>) {
      const double observed = named<Tally>(formula.observed[slice * formula.width]).total();
      value.number = out_of(observed, value.number, cells[0].total()) / formula.weight_scale;
    }
    return value;
  } else if constexpr (HasSliceFormula<Metric>) {
    return Metric::of_slice(cells);
  } else if constexpr (HasAverageFormula<Metric>) {
    return Metric::of_slice(cells, selection.average);
  } else {
    return undefined("its evaluator computes it without tallies");
  }
}

}  // namespace bulkmetrics::kernels
