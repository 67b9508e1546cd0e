// A metric together with the tallies that it is to be computed from.
#pragma once

#include "kernels/metrics/descriptor.hpp"

namespace bulkmetrics::kernels {

/// Which of a metric's values is wanted: one column's, or an average of the columns.
struct Selection {
  Average average = Average::None;
  i32 column = 0;
};

struct Formula {
  const MetricInfo* metric;
  double parameter = 0;
  bool of_slice = false;  // Whether the cells are the classes of one matrix, not separate columns.

  const Sums* tallies = nullptr;  // [slice][cell][resample]
  i64 width = 1;                  // Cells in a slice.
  i64 lanes = 1;

  // Counts are given out of the observed total, and in the caller's units of weight.
  const Sums* observed = nullptr;  // [slice][cell]
  double weight_scale = 1;
};

/// Rescales an amount of a resample, whose total is random, to the observed total.
BM_INLINE double out_of(double observed_total, double amount, double total) {
  return total == observed_total ? amount : amount * observed_total / total;
}

}  // namespace bulkmetrics::kernels
