// The logarithm and exponential of the log loss, in plain arithmetic. Unlike the library's they
// vectorise. Each is within three units in the last place.
#pragma once

#include <bit>
#include <numbers>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

/// For a positive, normal and finite number.
BM_INLINE double log_of_normal(double number) {
  // The number is a power of two times a fraction between the roots of 1/2 and 2.
  constexpr u64 kOne = std::bit_cast<u64>(1.0);
  constexpr u64 kShift = kOne - std::bit_cast<u64>(std::numbers::sqrt2 / 2);
  const auto bits = std::bit_cast<u64>(number);
  const u64 biased = (bits + kShift) >> 52;
  const auto fraction = std::bit_cast<double>(bits - (biased << 52) + kOne);
  // The low bits of 2^52 count ones, which spares a conversion that AVX2 lacks.
  const double exponent =
      std::bit_cast<double>(std::bit_cast<u64>(0x1p52) | biased) - (0x1p52 + 1023);
  // The logarithm of the fraction is twice the inverse hyperbolic tangent of this ratio.
  const double ratio = (fraction - 1) / (fraction + 1);
  const double square = ratio * ratio;
  // Two interleaved series halve the chain of steps that wait for each other.
  const double fourth = square * square;
  double first = 2.0 / 19;
  double second = 0;
  BM_UNROLL for (int power = 15; power >= 3; power -= 4) {
    first = first * fourth + 2.0 / power;
    second = power == 15 ? 2.0 / 17 : second * fourth + 2.0 / (power + 2);
  }
  const double series = first * square + second * fourth;
  return exponent * std::numbers::ln2 + (2 * ratio + ratio * series);
}

/// The logarithm of 1 plus a number from 0 to 1.
BM_INLINE double log_of_one_plus(double number) {
  const double sum = 1 + number;
  return log_of_normal(sum) + (number - (sum - 1)) / sum;  // This adds what the sum rounded off.
}

/// For a number that is not positive. A result near the least normal number, or below it, is 0.
BM_INLINE double exp_of_negative(double number) {
  constexpr double kLeast = -708;
  // The logarithm of 2 in two parts. The first is short, so that its whole multiples are exact.
  constexpr double kLogHigh = 0x1.62e42fep-1;
  constexpr double kLogLow = 0x1.f473de6af278fp-30;
  // Adding this rounds to a whole number, and leaves the bits of a biased exponent at the end.
  constexpr double kRounder = 0x1.8p52 + 1023;
  const double bounded = max(number, kLeast);
  const double rounded = bounded * std::numbers::log2e + kRounder;
  const double twos = rounded - kRounder;
  const double rest = (bounded - twos * kLogHigh) - twos * kLogLow;
  double series = 1;
  BM_UNROLL for (int power = 13; power >= 1; --power) series = 1 + series * (rest * (1.0 / power));
  const double result = series * std::bit_cast<double>(std::bit_cast<u64>(rounded) << 52);
  return number < kLeast ? 0 : result;
}

}  // namespace bulkmetrics::kernels
