// Combining the resampled values of results, which lie at [result][resample].
#pragma once

#include "kernels/metrics/descriptor.hpp"
#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

template <class Exec>
Array<double> differences(Exec& exec, const std::vector<PairedValues>& pairs, i64 size) {
  const Array<PairedValues> uploaded(exec.memory(), pairs);
  const PairedValues* pair = uploaded.data();
  Array<double> all(exec.memory(), uploaded.size() * size);
  double* target = all.data();
  exec.for_each_pair(uploaded.size(), size, [=] BM_LAMBDA(i64 own, i64 index) {
    target[own * size + index] = difference_of(pair[own].values[index], pair[own].baseline[index]);
  });
  return all;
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
