// Statistics of the values that one result takes over resamples or folds.
#pragma once

#include <cmath>

#include "kernels/common/normal.hpp"
#include "kernels/common/team.hpp"
#include "kernels/common/view.hpp"

namespace bulkmetrics::kernels {

struct Limits {
  double low = kNaN;
  double high = kNaN;
};

/// Values that a team reads together and leaves unchanged. NaNs are undefined and do not count.
template <class Team = SoloTeam>
class Replicates {
 public:
  BM_INLINE Replicates(const double* values, i64 size) : values_(values), size_(size) {
    valid_ = sum([](double /*value*/) { return 1.0; });
    least_ = fold(
        kInfinity, [](double value) { return value < kInfinity ? value : kInfinity; }, Minimum{});
    most_ = most_within(kInfinity);
    // Shifting by one of the values makes the mean of equal values exact.
    const double least = least_;
    mean_ = least + sum([=](double value) { return value - least; }) / valid_;
  }

  BM_INLINE i64 valid() const { return static_cast<i64>(valid_); }
  BM_INLINE double mean() const { return mean_; }

  /// Their standard deviation, which divides by one less than their number.
  BM_INLINE double std_error() const {
    if (valid_ < 2) return kNaN;
    const double mean = mean_;
    return std::sqrt(sum([=](double value) { return (value - mean) * (value - mean); }) /
                     (valid_ - 1));
  }

  /// BCa's acceleration, if these are the values with one group of units left out each.
  BM_INLINE double acceleration() const {
    const double mean = mean_;
    const double largest = max(most_ - mean, mean - least_);
    if (!(largest > 1e-13 * std::abs(mean))) return 0;  // They differ by rounding alone.
    const auto influence = [=](double value) { return (mean - value) / largest; };
    const double squares = sum([=](double value) { return influence(value) * influence(value); });
    const double cubes =
        sum([=](double value) { return influence(value) * influence(value) * influence(value); });
    return cubes / (6 * squares * std::sqrt(squares));
  }

  /// The levels of the quantiles that are Efron's bias-corrected and accelerated limits. There are
  /// none if all values lie on one side of `estimate`, or the acceleration is too large for `z`.
  BM_INLINE Limits bca_levels(double z, double estimate, double acceleration) const {
    // Ties count half. They are judged loosely, or rounding would decide them, and differently on
    // each back end.
    const double slack = 1e-9 * std_error();
    const double below = sum([=](double value) {
      const double side = value < estimate ? 1.0 : 0.0;
      return std::abs(value - estimate) <= slack ? 0.5 : side;
    });
    if (below == 0 || below == valid_) return {};
    const double bias = normal_quantile(below / valid_);
    if (max(acceleration * (bias + z), acceleration * (bias - z)) >= 1) return {};
    const auto level = [=](double shifted) {
      return normal_cdf(bias + shifted / (1 - acceleration * shifted));
    };
    return {level(bias - z), level(bias + z)};
  }

  /// With linear interpolation between neighbours, as in NumPy. It needs two values.
  BM_INLINE double quantile(double level) const {
    const double place = level * (valid_ - 1);
    const double rank = min(std::floor(place), valid_ - 2);
    const auto [below, above] = neighbours(rank);
    const double step = place - rank;
    // A threshold can be infinite, and nothing lies between it and its neighbour.
    if (!std::isfinite(above - below)) return step < 0.5 ? below : above;
    return step < 0.5 ? below + step * (above - below) : above - (1 - step) * (above - below);
  }

 private:
  /// The values of this rank, counted from 0, and of the next. It halves a range that holds both,
  /// which takes a dozen passes for a thousand values and needs no memory to sort in.
  BM_INLINE Limits neighbours(double rank) const {
    Limits range{least_, most_};
    while (range.low < range.high) {
      const u64 low = ordinal_of(range.low);
      const double middle = number_of(low + (ordinal_of(range.high) - low) / 2, DataType::Float64);
      const double within = fold(
          0, [=](double value) { return value <= middle ? 1.0 : 0.0; }, Plus{});
      if (within == rank + 1) return {most_within(middle), least_above(middle)};
      if (within > rank) {
        range.high = most_within(middle);
      } else {
        range.low = least_above(middle);
      }
    }
    return range;
  }

  template <class F, class Op>
  BM_INLINE double fold(double identity, const F& f, Op op) const {
    const double* values = values_;
    return Team::fold(
        size_, identity, [=](i64 index) { return f(values[index]); }, op);
  }

  /// Of f(value) over the defined values.
  template <class F>
  BM_INLINE double sum(const F& f) const {
    return fold(
        0,
        [=](double value) {
          const double term = f(value);
          return std::isnan(value) ? 0.0 : term;
        },
        Plus{});
  }

  BM_INLINE double most_within(double bound) const {
    return fold(
        -kInfinity, [=](double value) { return value <= bound ? value : -kInfinity; }, Maximum{});
  }

  BM_INLINE double least_above(double bound) const {
    return fold(
        kInfinity, [=](double value) { return value > bound ? value : kInfinity; }, Minimum{});
  }

  const double* values_;
  i64 size_;
  double valid_;
  double least_;
  double most_;
  double mean_;
};

}  // namespace bulkmetrics::kernels
