// Ranks the items of each query by their scores and by their grades, and gives the query's values.
#pragma once

#include <algorithm>

#include "kernels/requests.hpp"
#include "kernels/stages/check.hpp"
#include "kernels/stages/executor.hpp"
#include "kernels/stages/query_sort.hpp"
#include "kernels/stages/query_tops.hpp"
#include "kernels/stages/tiles.hpp"

namespace bulkmetrics::kernels {

/// A pass for each of this many tie groups takes about as long as a sort.
constexpr i64 kMostTopGroups = 64;

struct LongestRun {
  i64 size = 0;

  BM_INLINE friend LongestRun operator+(LongestRun a, LongestRun b) {
    return {max(a.size, b.size)};
  }
};

struct CountRelevant {
  View grades;
  Grading grading;
  const i64* rows;

  BM_INLINE double operator()(const Tile& /*tile*/, i64 entry) const {
    return grades.number(rows != nullptr ? rows[entry] : entry) >= grading.relevant_from ? 1 : 0;
  }
};

/// The sums of each query's metrics in one order of its items.
struct QuerySums {
  Array<double> sums;
  Array<u8> lacks;
};

template <class Exec>
Array<double> discounts_to(Exec& exec, i64 places) {
  return tabulate_vectorised<double>(exec, places,
                                     [] BM_LAMBDA(i64 place) { return discount_at(place); });
}

template <class Exec>
QuerySums sum_queries(Exec& exec, const Grouping& by_query, const QueryRequest& request,
                      bool is_ideal, i64 longest, const double* discounts) {
  std::vector<QueryMetric> wanted = request.metrics;
  double depth = 1;
  for (QueryMetric& metric : wanted) {
    if (is_ideal && metric.kind != QueryKind::Ndcg) metric.cutoff = 0;
    depth = max(depth, min(metric.cutoff, static_cast<double>(longest)));
  }
  const Array<QueryMetric> metrics(exec.memory(), wanted);
  const i64 queries = by_query.offsets.segments();
  QuerySums found{filled(exec, queries * metrics.size(), 0.0), filled(exec, queries, lacks_of({}))};
  // A score of minus infinity marks an item that was not retrieved.
  if (!is_ideal && request.stats.max() == -kInfinity) return found;
  const u64 least =
      !is_ideal && request.stats.min() == -kInfinity ? request.stats.extent.low + 1 : 0;
  const QueryOrder order{is_ideal ? request.grades : request.scores,
                         request.grades,
                         is_ideal,
                         request.grading,
                         least,
                         depth,
                         metrics.data(),
                         metrics.size(),
                         discounts,
                         found.sums.data(),
                         found.lacks.data()};

  auto groups = static_cast<i64>(depth);
  const ColumnStats of_grades =
      groups > kMostTopGroups ? column_stats(exec, request.grades) : ColumnStats{};
  const ColumnStats& stats = is_ideal ? of_grades : request.stats;
  if (groups > kMostTopGroups) groups = min(groups, i64{1} << min(Coder(stats).bits(), 62));
  if (groups > kMostTopGroups) {
    sum_sorted_queries(exec, by_query.offsets, request, order, stats, of_grades);
  } else {
    sum_top_groups(exec, by_query, order, longest, groups);
  }
  return found;
}

template <class Exec>
QueryValues judge_queries(Exec& exec, const Grouping& by_query, const QueryRequest& request) {
  const i64 queries = by_query.offsets.segments();
  const i64* starts = by_query.offsets.starts.data();
  const i64 longest =
      exec.template reduce<LongestRun>(
              queries,
              [=] BM_LAMBDA(i64 query) { return LongestRun{starts[query + 1] - starts[query]}; })
          .size;
  double discounted = 0;
  Array<double> relevant_items;
  for (const QueryMetric& metric : request.metrics) {
    if (metric.kind == QueryKind::Ndcg || metric.kind == QueryKind::Dcg)
      discounted = max(discounted, min(metric.cutoff, static_cast<double>(longest)));
    if (divides_by_relevant(metric.kind) && relevant_items.data() == nullptr)
      relevant_items = sum_segments<double>(
          exec, by_query.offsets,
          CountRelevant{request.grades, request.grading, by_query.rows.data()});
  }
  const Array<double> discounts = discounts_to(exec, static_cast<i64>(discounted));
  const QuerySums ideal = sum_queries(exec, by_query, request, true, longest, discounts.data());
  const QuerySums scored = sum_queries(exec, by_query, request, false, longest, discounts.data());

  const Array<QueryMetric> uploaded(exec.memory(), request.metrics);
  const QueryMetric* metrics = uploaded.data();
  const i64 count = uploaded.size();
  const double* relevant = relevant_items.data();
  const double* ideal_sums = ideal.sums.data();
  const double* sums = scored.sums.data();
  const u8* judged_lack = ideal.lacks.data();
  const u8* scored_lack = scored.lacks.data();
  QueryValues found{
      {exec.memory(), count * queries}, tabulate<u8>(exec, queries, [=] BM_LAMBDA(i64 query) {
        return static_cast<u8>(judged_lack[query] | (scored_lack[query] & kLacksRetrieved));
      })};
  double* values = found.values.data();
  exec.for_each_pair(count, queries, [=] BM_LAMBDA(i64 metric, i64 query) {
    values[metric * queries + query] =
        query_value(metrics[metric], sums[query * count + metric],
                    relevant != nullptr ? relevant[query] : 0, ideal_sums[query * count + metric]);
  });
  return found;
}

}  // namespace bulkmetrics::kernels
