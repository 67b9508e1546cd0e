// Metrics that are formulas over sums: what one row adds to each of four sums.
#pragma once

#include <array>
#include <cmath>
#include <type_traits>

#include "kernels/common/elementary.hpp"
#include "kernels/common/view.hpp"

namespace bulkmetrics::kernels {

constexpr int kTerms = 4;

struct Sums {
  std::array<double, kTerms> of{};

  BM_INLINE bool is_zero() const { return of[0] == 0 && of[1] == 0 && of[2] == 0 && of[3] == 0; }

  /// No amount adds nothing, even if the terms overflow.
  BM_INLINE Sums times(double amount) const {
    Sums product;
    BM_UNROLL for (int term = 0; term < kTerms; ++term) {
      const double own = of[term] * amount;
      product.of[term] = amount == 0 ? 0 : own;
    }
    return product;
  }

  BM_INLINE friend Sums operator+(Sums a, const Sums& b) {
    BM_FOR_LANES(term, kTerms) a.of[term] += b.of[term];
    return a;
  }
};

/// Adds the terms to the sums of each resample, times the amount that they count in it.
template <int kLanes>
BM_INLINE void add_terms(const Sums& terms, const double* amounts, double (&sums)[kTerms][kLanes]) {
  BM_FOR_LANES(term, kTerms) {
    const double own = terms.of[term];
    if (own == 0) continue;  // Three of four are, in a row of a confusion matrix.
    BM_FOR_LANES(lane, kLanes) sums[term][lane] += amounts[lane] * own;
  }
}

template <int kLanes>
BM_INLINE void store_lanes(const double (&sums)[kTerms][kLanes], i64 used, Sums* target) {
  BM_FOR_LANES(lane, kLanes) {
    if (lane >= used) continue;
    BM_FOR_LANES(term, kTerms) target[lane].of[term] = sums[term][lane];
  }
}

/// The four terms of each kind, in order. `a` and `b` are the views of `Terms`. Saved
/// accumulators hold these numbers, so a new kind goes at the end.
enum class TermKind : u8 {
  Values,          // 1, a, b, label; an absent input gives 0.
  Confusion,       // tn, fp, fn, tp, with predictions in a.
  Probability,     // 1, log loss, squared error, label, with scores in a.
  Calibration,     // 1, probability, label, 0, with scores in a.
  Errors,          // 1, |a - b|, (a - b)^2, b, with predictions in a and targets in b.
  Spread,          // 1, (a - b)^2, d, d^2, where d is b less the centre of its segment.
  Moments,         // d, d^2 for negatives, then for positives, where d = a - b.
  RelativeErrors,  // 1, |a - b| / |b| or NaN if b is 0, |a - b|, |b|.
  SignedErrors,    // 1, a - b where that is positive, b - a where that is, (a - b)^2.
  LogErrors,       // 1, squared log error, Poisson's and the gamma deviance; NaN where undefined.
  ZeroTargets,     // 1, and 1 if b is 0.
  Residuals,       // 1, a, b - a, (b - a)^2.
};

/// Calls `use` with the kind as a compile-time constant.
template <class Use>
BM_INLINE void with_kind(TermKind kind, const Use& use) {
  switch (kind) {
    case TermKind::Values:
      return use(std::integral_constant<TermKind, TermKind::Values>{});
    case TermKind::Confusion:
      return use(std::integral_constant<TermKind, TermKind::Confusion>{});
    case TermKind::Probability:
      return use(std::integral_constant<TermKind, TermKind::Probability>{});
    case TermKind::Calibration:
      return use(std::integral_constant<TermKind, TermKind::Calibration>{});
    case TermKind::Errors:
      return use(std::integral_constant<TermKind, TermKind::Errors>{});
    case TermKind::Spread:
      return use(std::integral_constant<TermKind, TermKind::Spread>{});
    case TermKind::Moments:
      return use(std::integral_constant<TermKind, TermKind::Moments>{});
    case TermKind::RelativeErrors:
      return use(std::integral_constant<TermKind, TermKind::RelativeErrors>{});
    case TermKind::SignedErrors:
      return use(std::integral_constant<TermKind, TermKind::SignedErrors>{});
    case TermKind::LogErrors:
      return use(std::integral_constant<TermKind, TermKind::LogErrors>{});
    case TermKind::ZeroTargets:
      return use(std::integral_constant<TermKind, TermKind::ZeroTargets>{});
    case TermKind::Residuals:
      return use(std::integral_constant<TermKind, TermKind::Residuals>{});
  }
}

BM_INLINE double probability_of(double score, bool logits) {
  return logits ? 1 / (1 + std::exp(-score)) : clamped(score, 0.0, 1.0);
}

/// The loss of giving this probability to what happened, clipped as scikit-learn clips it.
BM_INLINE double log_loss_of(double probability) {
  constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
  return -log_of_normal(clamped(probability, kEpsilon, 1 - kEpsilon));
}

/// The log loss and the squared error of a logit for what happened. Neither needs clipping.
BM_INLINE Sums losses_of_logit(double logit, double positive) {
  const double odds = exp_of_negative(-std::abs(logit));
  const double miss = (logit < 0 ? 1 : odds) / (1 + odds);
  return {{1, log_of_one_plus(odds) + max(-logit, 0.0), miss * miss, positive}};
}

BM_INLINE Sums log_errors_of(double prediction, double target) {
  const double gap =
      min(prediction, target) > -1 ? std::log1p(prediction) - std::log1p(target) : kNaN;
  const double ratio = target / prediction;
  const double log_ratio = prediction > 0 && target > 0 ? std::log(ratio) : kNaN;
  const double surprise = prediction > 0 && target == 0 ? 0 : target * log_ratio;
  return {{1, gap * gap, 2 * (surprise - target + prediction), 2 * (ratio - 1 - log_ratio)}};
}

struct Terms {
  TermKind kind = TermKind::Values;
  View a;
  View b;
  const u8* label = nullptr;  // [row][column], each 0 or 1.
  const double* centres = nullptr;
  bool logits = false;
  i64 columns = 1;            // Each column has sums of its own.
  double scale = 1;           // Of the moments' d.
  const u8* known = nullptr;  // [row][column]. If it is given, a cell with a 0 adds nothing.

  BM_INLINE bool is_masked(i64 row, i64 column) const {
    return known != nullptr && known[row * columns + column] == 0;
  }

  BM_INLINE Sums operator()(i64 row, i64 column, i64 segment) const {
    if (is_masked(row, column)) return {};
    return of(kind, logits, a.data != nullptr ? a.number(row, column) : 0,
              b.data != nullptr ? b.number(row, column) : 0,
              label != nullptr ? label[row * columns + column] : 0, centre_of(segment));
  }

  BM_INLINE double centre_of(i64 segment) const {
    return centres != nullptr ? centres[segment] : 0;
  }

  /// The terms of a row's numbers. The kind and `of_logits` are arguments so that a loop can make
  /// them constants.
  BM_INLINE Sums of(TermKind wanted, bool of_logits, double x, double y, double positive,
                    double centre) const {
    // Arithmetic on the label spares a branch that no processor could predict.
    const double negative = 1 - positive;
    const double difference = x - y;
    switch (wanted) {
      case TermKind::Values:
        return {{1, x, y, positive}};
      case TermKind::Confusion:
        return {{negative * (1 - x), negative * x, positive * (1 - x), positive * x}};
      case TermKind::Probability: {
        if (of_logits) return losses_of_logit((positive - negative) * x, positive);
        const double given = std::abs(negative - probability_of(x, false));
        return {{1, log_loss_of(given), (1 - given) * (1 - given), positive}};
      }
      case TermKind::Calibration:
        return {{1, probability_of(x, of_logits), positive, 0}};
      case TermKind::Errors:
        return {{1, std::abs(difference), difference * difference, y}};
      case TermKind::Spread: {
        const double deviation = y - centre;
        return {{1, difference * difference, deviation, deviation * deviation}};
      }
      case TermKind::Moments: {
        const double d = difference * scale;
        return {{negative * d, negative * (d * d), positive * d, positive * (d * d)}};
      }
      case TermKind::RelativeErrors:
        return {{1, y != 0 ? std::abs(difference / y) : kNaN, std::abs(difference), std::abs(y)}};
      case TermKind::SignedErrors:
        return {{1, max(difference, 0.0), max(-difference, 0.0), difference * difference}};
      case TermKind::LogErrors:
        return log_errors_of(x, y);
      case TermKind::ZeroTargets:
        return {{1, y == 0 ? 1.0 : 0.0, 0, 0}};
      case TermKind::Residuals:
        return {{1, x, -difference, difference * difference}};
    }
    return {};
  }
};

}  // namespace bulkmetrics::kernels
