// Lets a loop that one thread runs for long be interrupted, as by Ctrl-C.
#pragma once

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

/// Throws if the work that this thread's task belongs to should end. See `Workers::set_poll`.
void poll_within_task();

/// Call it in every step. A GPU's threads cannot be interrupted, so there it does nothing.
BM_INLINE void allow_interrupt([[maybe_unused]] i64 step) {
#ifndef __CUDA_ARCH__
  constexpr i64 kStepsBetweenPolls = 1 << 16;
  if (step % kStepsBetweenPolls == kStepsBetweenPolls - 1) poll_within_task();
#endif
}

}  // namespace bulkmetrics::kernels
