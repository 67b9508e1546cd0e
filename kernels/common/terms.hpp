// Metrics that are formulas over sums: what one row adds to each of four sums.
#pragma once

#include <array>
#include <cmath>

#include "common/view.hpp"

namespace bulkmetrics::kernels {

constexpr int kTerms = 4;

struct Sums {
  std::array<double, kTerms> of{};

  BM_INLINE friend Sums operator+(Sums a, const Sums& b) {
    BM_FOR_LANES(term, kTerms) a.of[term] += b.of[term];
    return a;
  }
};

/// The four terms of each kind, in order. `a` and `b` are the views of `Terms`.
enum class TermKind : u8 {
  Values,       // 1, a, b, label; an absent input gives 0.
  Confusion,    // tn, fp, fn, tp, with predictions in a.
  Probability,  // 1, log loss, squared error, label, with scores in a.
  Calibration,  // 1, probability, label, 0, with scores in a.
  Errors,       // 1, |a - b|, (a - b)^2, b, with predictions in a and targets in b.
  Spread,       // 1, (a - b)^2, d, d^2, where d is b less the centre of its segment.
  Moments,      // d, d^2 for negatives, then for positives, where d = a - b.
};

BM_INLINE double probability_of(double score, bool logits) {
  return logits ? 1 / (1 + std::exp(-score)) : clamped(score, 0.0, 1.0);
}

/// The loss of giving this probability to what happened, clipped as scikit-learn clips it.
BM_INLINE double log_loss_of(double probability) {
  constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
  return -std::log(clamped(probability, kEpsilon, 1 - kEpsilon));
}

struct Terms {
  TermKind kind = TermKind::Values;
  View a;
  View b;
  const u8* label = nullptr;  // [row][column], each 0 or 1.
  const double* centres = nullptr;
  bool logits = false;
  i64 columns = 1;  // Each column has sums of its own.

  BM_INLINE Sums operator()(i64 row, i64 column, i64 segment) const {
    const double x = a.data != nullptr ? a.number(row, column) : 0;
    const double y = b.data != nullptr ? b.number(row, column) : 0;
    // Arithmetic on the label spares a branch that no processor could predict.
    const double positive = label != nullptr ? label[row * columns + column] : 0;
    const double negative = 1 - positive;
    const double difference = x - y;
    switch (kind) {
      case TermKind::Values:
        return {{1, x, y, positive}};
      case TermKind::Confusion:
        return {{negative * (1 - x), negative * x, positive * (1 - x), positive * x}};
      case TermKind::Probability: {
        // The logit's sign is flipped, not the probability, which would round to 1 first.
        const double given = logits ? probability_of((positive - negative) * x, true)
                                    : std::abs(negative - probability_of(x, false));
        return {{1, log_loss_of(given), (1 - given) * (1 - given), positive}};
      }
      case TermKind::Calibration:
        return {{1, probability_of(x, logits), positive, 0}};
      case TermKind::Errors:
        return {{1, std::abs(difference), difference * difference, y}};
      case TermKind::Spread: {
        const double deviation = y - centres[segment];
        return {{1, difference * difference, deviation, deviation * deviation}};
      }
      default: {
        const double square = difference * difference;
        return {
            {negative * difference, negative * square, positive * difference, positive * square}};
      }
    }
  }
};

}  // namespace bulkmetrics::kernels
