// Ranks the items of each query, as deep as its metrics look, and gives the query's values.
#pragma once

#include "kernels/common/interrupt.hpp"
#include "kernels/requests.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

struct RankedItem {
  u64 ordinal;
  double grade;
};

/// Describes all items of a query, whether they were retrieved or not.
struct Judged {
  i64 relevant = 0;
  bool has_gain = false;
};

/// Keeps the items with the highest ordinals in a heap, whose root is the lowest of them. Most
/// items are then turned away by one comparison, where a sort would move each several times.
class TopItems {
 public:
  BM_INLINE TopItems(RankedItem* slots, i64 room) : slots_(slots), room_(room) {}

  /// `grade()` is called only if the item is kept.
  template <class Grade>
  BM_INLINE void offer(u64 ordinal, const Grade& grade) {
    if (size_ < room_) return rise({ordinal, grade()});
    highest_dropped_ = max(highest_dropped_, min(ordinal, lowest_));
    if (ordinal <= lowest_) return;
    sink({ordinal, grade()}, size_);
    lowest_ = slots_[0].ordinal;
  }

  /// Whether an item that was turned away may tie with the lowest that was kept.
  BM_INLINE bool may_cut_a_tie() const { return size_ == room_ && highest_dropped_ == lowest_; }

  /// Leaves the slots in falling order, and returns how many are in use.
  BM_INLINE i64 sort() {
    for (i64 last = size_ - 1; last > 0; --last) {
      allow_interrupt(last);
      const RankedItem item = slots_[last];
      slots_[last] = slots_[0];
      sink(item, last);
    }
    return size_;
  }

 private:
  BM_INLINE void rise(RankedItem item) {
    i64 place = size_++;
    for (; place > 0 && slots_[(place - 1) / 2].ordinal > item.ordinal; place = (place - 1) / 2)
      slots_[place] = slots_[(place - 1) / 2];
    slots_[place] = item;
    lowest_ = slots_[0].ordinal;
  }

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
  u64 lowest_ = 0;
  u64 highest_dropped_ = 0;
};

template <class Reader>
struct JudgeQuery {
  Reader scores;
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
    const Judged judged = store_ideal_dcgs(query, entries, own);

    TopItems top(own, min(depth, entries.size()));
    for (i64 entry = entries.begin; entry < entries.end; ++entry) {
      allow_interrupt(entry);
      const u64 ordinal = scores.ordinal(row_at(entry));
      if (ordinal >= least_retrieved)
        top.offer(ordinal, [&] { return grades.number(row_at(entry)); });
    }
    i64 kept = top.sort();
    lacks[query] = (judged.has_gain ? 0 : kLacksGain) | (judged.relevant > 0 ? 0 : kLacksRelevant) |
                   (kept > 0 ? 0 : kLacksRetrieved);

    TiedItems last;
    if (top.may_cut_a_tie()) {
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
      value = sum.value(static_cast<double>(judged.relevant), value);
    }
  }

  BM_INLINE QuerySum sum_over(QueryMetric metric, const RankedItem* items, i64 size) const {
    QuerySum sum(metric);
    for (i64 place = 0; place < size && !sum.is_done();) {
      allow_interrupt(place);
      TiedItems tied;
      const u64 ordinal = items[place].ordinal;
      for (; place < size && items[place].ordinal == ordinal; ++place)
        tied.add(items[place].grade, grading);
      sum.add(tied);
    }
    return sum;
  }

  /// Puts the best possible DCG in the place of each value.
  BM_INLINE Judged store_ideal_dcgs(i64 query, Range entries, RankedItem* own) const {
    Judged judged;
    TopItems best(own, min(depth, entries.size()));
    for (i64 entry = entries.begin; entry < entries.end; ++entry) {
      allow_interrupt(entry);
      const double grade = grades.number(row_at(entry));
      judged.relevant += grading.is_relevant(grade) ? 1 : 0;
      best.offer(ordinal_of(max(grade, 0.0)), [&] { return grade; });
    }
    const i64 kept = best.sort();
    judged.has_gain = own[0].grade > 0;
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
  const auto judge_with = [&]<class Reader>(Reader scores) {
    exec.for_each(
        queries,
        JudgeQuery<Reader>{scores, request.grades, request.grading, least, by_query.rows.data(),
                           by_query.offsets.starts.data(), metrics.data(), metrics.size(), depth,
                           has_even_slots, slots.data(), queries, found.values.data(),
                           found.lacks.data()},
        kPasses * divide_up(rows, queries));
  };
  if (request.scores.type == DataType::Float32 && request.scores.is_dense()) {
    judge_with(DenseReader<float>{static_cast<const float*>(request.scores.data)});
  } else {
    judge_with(StridedReader{request.scores});
  }
  return found;
}

}  // namespace bulkmetrics::kernels
