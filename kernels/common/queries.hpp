// The metrics of one query's ranked items. Tied items earn the mean over all of their orders.
#pragma once

#include <cmath>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

enum class QueryKind : u8 { Ndcg, Dcg, ReciprocalRank, AveragePrecision, Recall, Precision, Hit };

struct QueryMetric {
  QueryKind kind;
  double cutoff;  // Infinity takes all items.
};

/// What a grade of relevance is worth.
struct Grading {
  bool is_exponential = false;
  double relevant_from = 1;

  BM_INLINE double gain(double grade) const {
    return grade <= 0 ? 0 : is_exponential ? std::exp2(grade) - 1 : grade;
  }
  BM_INLINE bool is_relevant(double grade) const { return grade >= relevant_from; }
};

/// Some items with one score.
struct TiedItems {
  double items = 0;
  double relevant = 0;
  double gain = 0;

  BM_INLINE void add(double grade, const Grading& grading) {
    ++items;
    relevant += grading.is_relevant(grade) ? 1 : 0;
    gain += grading.gain(grade);
  }
};

BM_INLINE double discount_at(double rank) { return 1 / std::log2(rank + 1); }

/// Adds up one metric from the top of a ranking down.
class QuerySum {
 public:
  BM_INLINE explicit QuerySum(QueryMetric metric) : metric_(metric) {}

  BM_INLINE bool is_done() const { return passed_ >= metric_.cutoff || none_so_far_ == 0; }

  BM_INLINE void add(const TiedItems& tied) {
    if (tied.gain > 0 || tied.relevant > 0) {
      const auto places = static_cast<i64>(min(tied.items, metric_.cutoff - passed_));
      for (i64 place = 0; place < places && none_so_far_ > 0; ++place)
        sum_ += term(tied, static_cast<double>(place));
    }
    passed_ += tied.items;
    relevant_passed_ += tied.relevant;
  }

  /// Both arguments describe all judged items, whether they were retrieved or not.
  BM_INLINE double value(double relevant, double ideal_dcg) const {
    if (metric_.kind == QueryKind::Dcg) return sum_;
    double whole = 1;
    if (metric_.kind == QueryKind::Ndcg) whole = ideal_dcg;
    if (metric_.kind == QueryKind::Precision) whole = metric_.cutoff;
    if (metric_.kind == QueryKind::Recall || metric_.kind == QueryKind::AveragePrecision)
      whole = relevant;
    return whole > 0 ? min(sum_ / whole, 1.0) : 0;
  }

 private:
  /// What is expected of the place that has `before` of the tied items above it.
  BM_INLINE double term(const TiedItems& tied, double before) {
    const double rank = passed_ + before + 1;
    const double share = tied.relevant / tied.items;
    switch (metric_.kind) {
      case QueryKind::Ndcg:
      case QueryKind::Dcg:
        return tied.gain / tied.items * discount_at(rank);
      case QueryKind::Recall:
      case QueryKind::Precision:
        return share;
      case QueryKind::AveragePrecision: {
        // If this place holds a relevant item, the other relevant ones spread over the other
        // places.
        const double others = before * (tied.relevant - 1) / max(tied.items - 1, 1.0);
        return share * (relevant_passed_ + others + 1) / rank;
      }
      case QueryKind::ReciprocalRank:
      case QueryKind::Hit:
        break;
    }
    const double is_first = none_so_far_ * (tied.relevant / (tied.items - before));
    none_so_far_ -= is_first;
    return metric_.kind == QueryKind::Hit ? is_first : is_first / rank;
  }

  QueryMetric metric_;
  double sum_ = 0;
  double passed_ = 0;
  double relevant_passed_ = 0;
  double none_so_far_ = 1;  // The chance that no relevant item has come, where that matters.
};

/// Reasons why a query scores 0 whatever the order of its items.
enum QueryLack : u8 { kLacksGain = 1, kLacksRelevant = 2, kLacksRetrieved = 4 };
constexpr i64 kQueryLacks = 8;  // The number of their unions.

}  // namespace bulkmetrics::kernels
