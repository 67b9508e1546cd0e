// Reducing each row of class scores to the few numbers that multiclass metrics sum.
#pragma once

#include <cmath>

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

/// The first column with the row's largest score.
BM_INLINE i64 top_column(const View& scores, i64 row) {
  i64 top = 0;
  u64 largest = scores.ordinal(row, 0);
  for (i64 column = 1; column < scores.columns; ++column) {
    const u64 ordinal = scores.ordinal(row, column);
    if (ordinal > largest) {
      largest = ordinal;
      top = column;
    }
  }
  return top;
}

BM_INLINE double class_probability(double score, bool logs) {
  return logs ? std::exp(score) : probability_of(score, false);
}

template <class Exec>
Array<double> log_softmax(Exec& exec, View logits) {
  Array<double> logs(exec.memory(), logits.size());
  double* target = logs.data();
  exec.for_each(
      logits.rows,
      [=] BM_LAMBDA(i64 row) {
        const i64 top = top_column(logits, row);
        const double largest = logits.number(row, top);
        double* shifted = target + row * logits.columns;
        double others = 0;
        for (i64 column = 0; column < logits.columns; ++column) {
          const double logit = logits.number(row, column);
          shifted[column] = logit == largest ? 0 : logit - largest;  // Also when both are infinite.
          if (column != top) others += std::exp(shifted[column]);
        }
        // Leaving the top class's 1 out of the sum keeps confident rows from tying at 0.
        const double log_total = std::log1p(others);
        for (i64 column = 0; column < logits.columns; ++column) shifted[column] -= log_total;
      },
      logits.columns);
  return logs;
}

template <class Exec>
TopClass top_class(Exec& exec, View scores, bool logs) {
  TopClass top{{exec.memory(), scores.rows}, {exec.memory(), scores.rows}};
  i32* predicted = top.predicted.data();
  double* probability = top.probability.data();
  exec.for_each(
      scores.rows,
      [=] BM_LAMBDA(i64 row) {
        const i64 column = top_column(scores, row);
        predicted[row] = static_cast<i32>(column);
        probability[row] = class_probability(scores.number(row, column), logs);
      },
      scores.columns);
  return top;
}

template <class Exec>
ClassLosses class_losses(Exec& exec, View scores, bool logs, const i32* labels) {
  Memory& memory = exec.memory();
  ClassLosses losses{{memory, scores.rows}, {memory, scores.rows}, {memory, scores.rows}};
  double* log_loss = losses.log_loss.data();
  double* brier = losses.brier.data();
  double* total_probability = losses.total_probability.data();
  exec.for_each(
      scores.rows,
      [=] BM_LAMBDA(i64 row) {
        double squares = 0;
        double total = 0;
        for (i64 column = 0; column < scores.columns; ++column) {
          const double probability = class_probability(scores.number(row, column), logs);
          const double error = probability - (column == labels[row] ? 1 : 0);
          squares += error * error;
          total += probability;
        }
        const double own = scores.number(row, labels[row]);
        log_loss[row] = logs ? -own : log_loss_of(own);
        brier[row] = scores.columns == 2 ? squares / 2 : squares;  // So it is the binary score.
        total_probability[row] = total;
      },
      scores.columns);
  return losses;
}

template <class Exec>
Array<i32> true_class_rank(Exec& exec, View scores, const i32* labels) {
  Array<i32> found(exec.memory(), 2 * scores.rows);
  i32* rank = found.data();
  exec.for_each(
      scores.rows,
      [=] BM_LAMBDA(i64 row) {
        const u64 own = scores.ordinal(row, labels[row]);
        i32 above = 0;
        i32 tied = 0;
        for (i64 column = 0; column < scores.columns; ++column) {
          const u64 ordinal = scores.ordinal(row, column);
          above += ordinal > own ? 1 : 0;
          tied += ordinal == own ? 1 : 0;
        }
        rank[2 * row] = above;
        rank[2 * row + 1] = tied;
      },
      scores.columns);
  return found;
}

/// The chance that the true class is among the top k when ties are broken at random.
template <class Exec>
Array<double> top_k_credit(Exec& exec, View true_class_rank, i64 k) {
  return tabulate<double>(exec, true_class_rank.rows, [=] BM_LAMBDA(i64 row) {
    const double tied = true_class_rank.number(row, 1);
    return clamped(static_cast<double>(k) - true_class_rank.number(row, 0), 0.0, tied) / tied;
  });
}

template <class Exec>
Array<u8> rows_equal(Exec& exec, View a, View b, const u8* known) {
  return tabulate<u8>(
      exec, a.rows,
      [=] BM_LAMBDA(i64 row) {
        for (i64 column = 0; column < a.columns; ++column) {
          const bool counts = known == nullptr || known[row * a.columns + column] != 0;
          if (counts && a.number(row, column) != b.number(row, column)) return u8{0};
        }
        return u8{1};
      },
      a.columns);
}

}  // namespace bulkmetrics::kernels
