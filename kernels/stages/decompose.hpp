// Splitting each row's loss over many training runs into bias and variance.
#pragma once

#include <vector>

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

struct Runs {
  const View* views;
  i64 size;

  BM_INLINE double number(i64 run, i64 row) const { return views[run].number(row); }
};

BM_INLINE LossParts split_squared_loss(const Runs& runs, i64 row, double target) {
  const auto count = static_cast<double>(runs.size);
  LossParts parts;
  double mean_error = 0;
  for (i64 run = 0; run < runs.size; ++run) {
    const double error = runs.number(run, row) - target;
    mean_error += error;
    parts.loss += error * error;
  }
  mean_error /= count;
  for (i64 run = 0; run < runs.size; ++run) {
    const double deviation = runs.number(run, row) - target - mean_error;
    parts.variance += deviation * deviation;
  }
  return {parts.loss / count, mean_error * mean_error, parts.variance / count,
          parts.variance / count};
}

/// After Domingos (2000): the main prediction is the commonest, and the first class among equals.
/// Where that is wrong, the runs that stray to the true class lower the loss.
BM_INLINE LossParts split_zero_one_loss(const Runs& runs, i64 row, double label) {
  double main = 0;
  double main_votes = 0;
  double right_votes = 0;
  // One pass for each class that is predicted counts its votes and finds the next such class.
  for (double current = 0; current < kInfinity;) {
    double votes = 0;
    double next = kInfinity;
    for (i64 run = 0; run < runs.size; ++run) {
      const double predicted = runs.number(run, row);
      votes += predicted == current ? 1 : 0;
      if (predicted > current) next = min(next, predicted);
    }
    if (current == label) right_votes = votes;
    if (votes > main_votes) {
      main = current;
      main_votes = votes;
    }
    current = next;
  }
  const auto count = static_cast<double>(runs.size);
  const double variance = 1 - main_votes / count;
  return {1 - right_votes / count, main == label ? 0.0 : 1.0, variance,
          main == label ? variance : -right_votes / count};
}

template <class Exec>
Array<LossParts> decompose(Exec& exec, View labels, const std::vector<View>& predictions,
                           bool classes) {
  const Array<View> uploaded(exec.memory(), predictions);
  const Runs runs{uploaded.data(), uploaded.size()};
  return tabulate<LossParts>(
      exec, labels.rows,
      [=] BM_LAMBDA(i64 row) {
        return classes ? split_zero_one_loss(runs, row, labels.number(row))
                       : split_squared_loss(runs, row, labels.number(row));
      },
      runs.size);
}

}  // namespace bulkmetrics::kernels
