// Lists of flags, which mark some of the slices, segments or records of a batch.
#pragma once

#include <algorithm>

#include "core/base.hpp"

namespace bulkmetrics::host {

using kernels::Flags;

inline bool any(const Flags& flags) { return std::ranges::count(flags, 1) > 0; }
inline bool all(const Flags& flags) { return std::ranges::count(flags, 0) == 0; }

inline Flags all_but(Flags flags) {
  for (u8& flag : flags) flag ^= 1;
  return flags;
}

/// Repeats each flag, which turns flags of slices into those of [slice][segment].
inline Flags repeated(const Flags& flags, i64 times) {
  Flags longer;
  for (const u8 flag : flags) longer.insert(longer.end(), times, flag);
  return longer;
}

/// Repeats the whole list, which turns flags of slices into those of [estimand][slice].
inline Flags tiled(const Flags& flags, std::size_t times) {
  Flags longer;
  for (; times > 0; --times) longer.insert(longer.end(), flags.begin(), flags.end());
  return longer;
}

}  // namespace bulkmetrics::host
