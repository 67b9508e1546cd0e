// The metrics of one query's ranked items. Tied items earn the mean over all of their orders.
#pragma once

#include <cmath>

#include "kernels/common/elementary.hpp"
#include "kernels/common/portable.hpp"
#include "kernels/common/steps.hpp"
#include "kernels/common/team.hpp"
#include "kernels/common/view.hpp"

namespace bulkmetrics::kernels {

enum class QueryKind : u8 { Ndcg, Dcg, ReciprocalRank, AveragePrecision, Recall, Precision, Hit };

struct QueryMetric {
  QueryKind kind;
  double cutoff;  // Infinity takes all items.
};

/// Some items with one score, or all those above it.
struct TiedItems {
  double items = 0;
  double relevant = 0;
  double gain = 0;

  BM_INLINE friend TiedItems operator+(const TiedItems& a, const TiedItems& b) {
    return {a.items + b.items, a.relevant + b.relevant, a.gain + b.gain};
  }
};

/// What a grade of relevance is worth.
struct Grading {
  bool is_exponential = false;
  double relevant_from = 1;

  BM_INLINE TiedItems item(double grade) const {
    const double gain = is_exponential ? std::exp2(grade) - 1 : grade;
    return {1, grade >= relevant_from ? 1.0 : 0.0, max(gain, 0.0)};
  }
};

/// The place at the top is number 0.
BM_INLINE double discount_at(i64 place) {
  return std::numbers::ln2 / log_of_normal(static_cast<double>(place + 2));
}

/// Whether nothing below these items can add to the metric.
BM_INLINE bool is_settled(QueryMetric metric, const TiedItems& above) {
  const bool wants_first =
      metric.kind == QueryKind::ReciprocalRank || metric.kind == QueryKind::Hit;
  return above.items >= metric.cutoff || (wants_first && above.relevant > 0);
}

/// What some tied items add to a metric's sum. `discounts` has the `discount_at` each place.
template <class Team>
BM_INLINE double earned_by(const TiedItems& tied, const TiedItems& above, QueryMetric metric,
                           const double* discounts) {
  const bool is_gain = metric.kind == QueryKind::Ndcg || metric.kind == QueryKind::Dcg;
  if (is_settled(metric, above) || (is_gain ? tied.gain : tied.relevant) == 0) return 0;
  const auto places = static_cast<i64>(min(tied.items, metric.cutoff - above.items));
  const auto mean_of = [&](const auto& term) {
    if (tied.items == 1) return term(0);
    double sum = 0;
    for (i64 place = Team::member(); place < places; place += Team::kSize) sum += term(place);
    return Team::combine(sum, Plus{}) / tied.items;
  };
  switch (metric.kind) {
    case QueryKind::Ndcg:
    case QueryKind::Dcg:
      return tied.gain *
             mean_of([&](i64 place) { return discounts[static_cast<i64>(above.items) + place]; });
    case QueryKind::Recall:
    case QueryKind::Precision:
      return tied.relevant * static_cast<double>(places) / tied.items;
    case QueryKind::AveragePrecision:
      return tied.relevant * mean_of([&](i64 place) {
               // If this place holds a relevant item, the other relevant ones spread over the other
               // places.
               const auto before = static_cast<double>(place);
               const double others =
                   place == 0 ? 0 : before * (tied.relevant - 1) / (tied.items - 1);
               return (above.relevant + others + 1) / (above.items + before + 1);
             });
    case QueryKind::ReciprocalRank:
    case QueryKind::Hit:
      break;
  }
  double sum = 0;
  double none_so_far = 1;  // The chance that no relevant item has come.
  for (i64 place = 0; place < places && none_so_far > 0; ++place) {
    const auto before = static_cast<double>(place);
    const double is_first = none_so_far * (tied.relevant / (tied.items - before));
    none_so_far -= is_first;
    sum += metric.kind == QueryKind::Hit ? is_first : is_first / (above.items + before + 1);
  }
  return sum;
}

BM_INLINE constexpr bool divides_by_relevant(QueryKind kind) {
  return kind == QueryKind::Recall || kind == QueryKind::AveragePrecision;
}

/// The last two arguments describe all judged items, whether they were retrieved or not.
BM_INLINE double query_value(QueryMetric metric, double sum, double relevant, double ideal_dcg) {
  if (metric.kind == QueryKind::Dcg) return sum;
  double whole = divides_by_relevant(metric.kind) ? relevant : 1;
  if (metric.kind == QueryKind::Ndcg) whole = ideal_dcg;
  if (metric.kind == QueryKind::Precision) whole = metric.cutoff;
  if (!(whole > 0)) return 0;
  return reaches(sum, 1, whole) ? 1 : sum / whole;
}

/// Reasons why a query scores 0 whatever the order of its items.
enum QueryLack : u8 { kLacksGain = 1, kLacksRelevant = 2, kLacksRetrieved = 4 };
constexpr i64 kQueryLacks = 8;  // The number of their unions.

BM_INLINE u8 lacks_of(const TiedItems& tied) {
  return (tied.gain > 0 ? 0 : kLacksGain) | (tied.relevant > 0 ? 0 : kLacksRelevant) |
         (tied.items > 0 ? 0 : kLacksRetrieved);
}

/// The items of all queries, to be ranked by one column, and where their sums go.
struct QueryOrder {
  View column;
  View grades;
  bool is_ideal;  // The column is then that of the grades.
  Grading grading;
  u64 least;     // Items with a lower ordinal were not retrieved.
  double depth;  // No metric looks further down.
  const QueryMetric* metrics;
  i64 metric_count;
  const double* discounts;
  double* sums;  // [query][metric]
  u8* lacks;     // Those of each query's top tie group.
};

}  // namespace bulkmetrics::kernels
