// Ranks the items of each query, as deep as its metrics look, and gives the query's values.
#pragma once

#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

struct RankedItem {
  u64 ordinal;
  double grade;
};

/// Keeps the items with the highest ordinals in a heap, whose root is the lowest of them. Most
/// items are then turned away by one comparison, where a sort would move each several times.
class TopItems {
 public:
  BM_INLINE TopItems(RankedItem* slots, i64 room) : slots_(slots), room_(room) {}

  BM_INLINE bool takes(u64 ordinal) const { return size_ < room_ || ordinal > slots_[0].ordinal; }

  BM_INLINE void add(RankedItem item) {
    if (size_ == room_) return sink(item, size_);
    i64 place = size_++;
    for (; place > 0 && slots_[(place - 1) / 2].ordinal > item.ordinal; place = (place - 1) / 2)
      slots_[place] = slots_[(place - 1) / 2];
    slots_[place] = item;
  }

  /// Leaves the slots in falling order, and returns how many are in use.
  BM_INLINE i64 sort() {
    for (i64 last = size_ - 1; last > 0; --last) {
      const RankedItem item = slots_[last];
      slots_[last] = slots_[0];
      sink(item, last);
    }
    return size_;
  }

 private:
  /// Replaces the root of the heap in the first `size` slots.
  BM_INLINE void sink(RankedItem item, i64 size) {
    i64 place = 0;
    for (i64 child = 1; child < size; child = 2 * place + 1) {
      child += child + 1 < size && slots_[child + 1].ordinal < slots_[child].ordinal ? 1 : 0;
      if (slots_[child].ordinal >= item.ordinal) break;
      slots_[place] = slots_[child];
      place = child;
    }
    slots_[place] = item;
  }

  RankedItem* slots_;
  i64 room_;
  i64 size_ = 0;
};

struct JudgeQuery {
  View scores;
  View grades;
  Grading grading;
  u64 least_retrieved;
  const i64* rows;
  const i64* starts;
  const QueryMetric* metrics;
  i64 metric_count;
  i64 depth;
  bool has_even_slots;  // Each query then has `depth` slots, and otherwise one for each row.
  RankedItem* slots;
  i64 queries;
  double* values;  // [metric][query]
  u8* lacks;

  BM_INLINE i64 row_at(i64 entry) const { return rows != nullptr ? rows[entry] : entry; }

  BM_INLINE void operator()(i64 query) const {
    const Range entries{starts[query], starts[query + 1]};
    RankedItem* own = slots + (has_even_slots ? query * depth : entries.begin);
    const TiedItems judged = store_ideal_dcgs(query, entries, own);

    TopItems top(own, min(depth, entries.size()));
    for (i64 entry = entries.begin; entry < entries.end; ++entry) {
      const u64 ordinal = scores.ordinal(row_at(entry));
      if (ordinal >= least_retrieved && top.takes(ordinal))
        top.add({ordinal, grades.number(row_at(entry))});
    }
    i64 kept = top.sort();
    lacks[query] = (judged.gain > 0 ? 0 : kLacksGain) | (judged.relevant > 0 ? 0 : kLacksRelevant) |
                   (kept > 0 ? 0 : kLacksRetrieved);

    // The cut may have gone through a tie, so the items with the lowest score are gathered anew.
    TiedItems last;
    if (kept == depth) {
      const u64 lowest = own[kept - 1].ordinal;
      while (kept > 0 && own[kept - 1].ordinal == lowest) --kept;
      for (i64 entry = entries.begin; entry < entries.end; ++entry) {
        if (scores.ordinal(row_at(entry)) == lowest)
          last.add(grades.number(row_at(entry)), grading);
      }
    }
    for (i64 metric = 0; metric < metric_count; ++metric) {
      QuerySum sum = sum_over(metrics[metric], own, kept);
      if (!sum.is_done()) sum.add(last);
      double& value = values[metric * queries + query];
      value = sum.value(judged.relevant, value);
    }
  }

  BM_INLINE QuerySum sum_over(QueryMetric metric, const RankedItem* items, i64 size) const {
    QuerySum sum(metric);
    for (i64 place = 0; place < size && !sum.is_done();) {
      TiedItems tied;
      const u64 ordinal = items[place].ordinal;
      for (; place < size && items[place].ordinal == ordinal; ++place)
        tied.add(items[place].grade, grading);
      sum.add(tied);
    }
    return sum;
  }

  /// Puts the best possible DCG in the place of each value, and returns the totals of all items.
  BM_INLINE TiedItems store_ideal_dcgs(i64 query, Range entries, RankedItem* own) const {
    TiedItems judged;
    TopItems best(own, min(depth, entries.size()));
    for (i64 entry = entries.begin; entry < entries.end; ++entry) {
      const double grade = grades.number(row_at(entry));
      judged.relevant += grading.is_relevant(grade) ? 1 : 0;
      judged.gain = max(judged.gain, grade);  // Only its sign is read.
      if (best.takes(ordinal_of(grade))) best.add({ordinal_of(grade), grade});
    }
    const i64 kept = best.sort();
    for (i64 metric = 0; metric < metric_count; ++metric) {
      values[metric * queries + query] =
          metrics[metric].kind == QueryKind::Ndcg
              ? sum_over({QueryKind::Dcg, metrics[metric].cutoff}, own, kept).value(0, 0)
              : 0;
    }
    return judged;
  }
};

template <class Exec>
QueryValues judge_queries(Exec& exec, const Grouping& by_query, const QueryRequest& request) {
  Memory& memory = exec.memory();
  const i64 queries = by_query.offsets.segments();
  const i64 rows = request.scores.rows;
  i64 depth = 1;
  for (const QueryMetric& metric : request.metrics)
    depth = max(depth, static_cast<i64>(min(metric.cutoff, static_cast<double>(rows))));
  const bool has_even_slots = depth <= rows / queries;
  const Array<RankedItem> slots(memory, has_even_slots ? queries * depth : rows);
  const Array<QueryMetric> metrics(memory, request.metrics);
  QueryValues found{{memory, metrics.size() * queries}, {memory, queries}};
  // A score of minus infinity marks an item that was not retrieved.
  const u64 least = request.stats.extent.low + (request.stats.min() == -kInfinity ? 1 : 0);
  constexpr i64 kPasses = 8;  // A row costs about as much as this many plain reads.
  exec.for_each(
      queries,
      JudgeQuery{request.scores, request.grades, request.grading, least, by_query.rows.data(),
                 by_query.offsets.starts.data(), metrics.data(), metrics.size(), depth,
                 has_even_slots, slots.data(), queries, found.values.data(), found.lacks.data()},
      kPasses * divide_up(rows, queries));
  return found;
}

}  // namespace bulkmetrics::kernels
