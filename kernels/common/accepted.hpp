#pragma once

#include <cmath>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

/// A test of one number. The default fails NaN alone.
struct Accepted {
  double low = -kInfinity;
  double high = kInfinity;
  bool whole = false;
  bool nan = false;
  double except = kNaN;  // This one number fails too.
  double also = kNaN;    // This one passes in any case.

  BM_INLINE bool operator()(double number) const {
    if (std::isnan(number) || number == also) return nan || number == also;
    return number >= low && number <= high && number != except &&
           (!whole || number == std::floor(number));
  }
};

}  // namespace bulkmetrics::kernels
