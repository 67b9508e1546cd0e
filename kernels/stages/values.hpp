// Combining the resampled values of results, which lie at [result][resample].
#pragma once

#include "kernels/metrics/descriptor.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

template <class Exec>
Array<double> differences(Exec& exec, const Array<double>& values, const Array<double>& baseline) {
  const double* a = values.data();
  const double* b = baseline.data();
  return tabulate<double>(exec, values.size(),
                          [=] BM_LAMBDA(i64 index) { return difference_of(a[index], b[index]); });
}

template <class Exec>
void keep_or_replace(Exec& exec, const Array<double>& values, const Flags& kept,
                     const Array<double>& others) {
  const Array<u8> uploaded(exec.memory(), kept);
  const u8* is_kept = uploaded.data();
  const i64 each = values.size() / uploaded.size();
  double* value = values.data();
  const double* other = others.data();
  exec.for_each(values.size(), [=] BM_LAMBDA(i64 index) {
    if (is_kept[index / each] == 0) value[index] = other[index];
  });
}

template <class Exec>
void recentre(Exec& exec, const Array<double>& values, const Array<double>& exact,
              const Array<double>& approximate) {
  const i64 each = values.size() / exact.size();
  double* value = values.data();
  const double* to = exact.data();
  const double* from = approximate.data();
  exec.for_each(values.size(), [=] BM_LAMBDA(i64 index) {
    const double shift = difference_of(to[index / each], from[index / each]);
    value[index] = clamped(value[index] + shift, 0.0, 1.0);
  });
}

}  // namespace bulkmetrics::kernels
