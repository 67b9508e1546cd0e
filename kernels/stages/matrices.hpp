// Confusion matrices: from their counts to rows that can be resampled, and from sums by class to
// each class's outcomes.
#pragma once

#include <array>

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

template <class Exec>
MatrixRows matrix_rows(Exec& exec, const Array<i64>& counts, i64 classes,
                       std::array<double, 2> class_weights) {
  const i64* count = counts.data();
  const Array<i64> rows_before =
      prefixes(exec, counts.size(), [=] BM_LAMBDA(i64 cell) { return count[cell]; });
  const Array<i64> occupied =
      indices_where(exec, counts.size(), [=] BM_LAMBDA(i64 cell) { return count[cell] != 0; });

  Memory& memory = exec.memory();
  const i64 rows = occupied.size();
  MatrixRows found{{memory, rows}, {memory, rows}, {memory, rows},
                   {memory, rows}, {memory, rows}, {memory, rows}};
  const i64* before = rows_before.data();
  const i64* cell_of = occupied.data();
  i32* slice = found.slice.data();
  i32* label = found.label.data();
  i32* prediction = found.prediction.data();
  i64* key = found.key.data();
  i64* size = found.size.data();
  double* weight = found.weight.data();
  exec.for_each(rows, [=] BM_LAMBDA(i64 row) {
    const i64 cell = cell_of[row];
    const i64 within_slice = cell % (classes * classes);
    slice[row] = static_cast<i32>(cell / (classes * classes));
    label[row] = static_cast<i32>(within_slice / classes);
    prediction[row] = static_cast<i32>(within_slice % classes);
    key[row] = before[cell] - before[cell - within_slice];
    size[row] = count[cell];
    weight[row] = within_slice / classes == 1 ? class_weights[1] : class_weights[0];
  });
  return found;
}

/// Both inputs hold the weight of the wrong and of the right rows, at [slice][class][lane]. A
/// class's misses and hits lie among its own rows, and its false alarms among those predicted as
/// it. The outcomes replace `by_label`.
template <class Exec>
void class_outcomes(Exec& exec, const Array<Sums>& by_label, const Array<Sums>& by_prediction,
                    i64 classes, i64 lanes) {
  Sums* own = by_label.data();
  const Sums* predicted = by_prediction.data();
  const Array<double> totals = tabulate<double>(
      exec, by_label.size() / classes,
      [=] BM_LAMBDA(i64 task) {
        const Sums* first = own + task / lanes * classes * lanes + task % lanes;
        double total = 0;
        for (i64 label = 0; label < classes; ++label)
          total += first[label * lanes].of[0] + first[label * lanes].of[1];
        return total;
      },
      classes);
  const double* total_of = totals.data();
  exec.for_each(by_label.size(), [=] BM_LAMBDA(i64 cell) {
    const double total = total_of[cell / (classes * lanes) * lanes + cell % lanes];
    const double fn = own[cell].of[0];
    const double tp = own[cell].of[1];
    const double fp = predicted[cell].of[0];
    const double tn = total - (fn + tp) - fp;
    // Sums of weights taken in two orders differ in their last bits, which is no true negative.
    own[cell] = {{tn > 1e-15 * total ? tn : 0, fp, fn, tp}};
  });
}

}  // namespace bulkmetrics::kernels
