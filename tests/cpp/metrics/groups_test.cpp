// Metrics of queries and of problems with several samples, and the quantiles of errors.
#include <algorithm>
#include <random>

#include "support/backends.hpp"
#include "support/counts.hpp"
#include "support/same_report.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

/// Groups of 3 to 12 rows with tied scores, in which some items were not retrieved.
struct Grouped {
  Grouped(Task task, bool shuffled) : table{static_cast<reference::Task>(task)} {
    std::mt19937 random(shuffled ? 1 : 2);
    for (int group = 0; group < 40; ++group) {
      for (auto items = 3 + random() % 10; items > 0; --items) {
        const double grade =
            group % 9 == 0 ? 0 : std::max(static_cast<double>(random() % 7) - 3, -1.0);
        const auto score = static_cast<double>(random() % (task == Task::Mean ? 2 : 6));
        const bool is_lost = task == Task::Ranking && (random() % 8 == 0 || group == 5);
        table.rows.push_back(
            {{grade}, {is_lost ? -kernels::kInfinity : score}, 1.0L + group % 4, 3 * group});
      }
    }
    if (shuffled) std::shuffle(table.rows.begin(), table.rows.end(), random);
    for (const reference::Row& row : table.rows) {
      grades.push_back(row.labels[0]);
      scores.push_back(row.scores[0]);
      weights.push_back(static_cast<double>(row.weight));
      groups.push_back(row.group);
      parts.push_back(row.group % 2);
    }
  }

  Rows rows() const { return {.weight = weights, .slices = {Column(parts).named("part")}}; }

  void expect_reference(const Report& report) const {
    for (const Result& result : report.results) {
      reference::Table own = table;
      for (const auto& entry : report.slices[result.slice].key)
        std::erase_if(own.rows, [&](const reference::Row& row) {
          return std::to_string(row.group % 2) != entry.second;
        });
      EXPECT_TRUE(same(result.value, reference::evaluate(own, query_of(report, result))))
          << describe(report, result);
      EXPECT_LT(result.low, result.high) << describe(report, result);
    }
  }

  reference::Table table;
  std::vector<double> grades;
  std::vector<double> scores;
  std::vector<double> weights;
  std::vector<int> groups;
  std::vector<int> parts;
};

BM_ON_BOTH_BACKENDS(Groups);

TEST_P(Groups, TiesEarnTheMeanOverTheirOrders) {
  using Names = std::vector<std::string>;
  for (const bool shuffled : {false, true}) {
    const Grouped data(Task::Ranking, shuffled);
    for (const Names& metrics : {Names{"all"}, Names{"ndcg@1"},
                                 Names{"ndcg@3", "mrr@2", "map@3", "recall@3", "hit_rate@2"}}) {
      data.expect_reference(
          engine.evaluate(Retrieval{data.grades, {{"m", data.scores}}, data.groups, data.rows()},
                          {.metrics = metrics, .bootstrap = {.resamples = 32}}));
    }
  }
}

/// Queries of one tile and of several, which are summed from their top groups or from a sort. Items
/// that tie have one grade, since the reference would try every order of a tie with several.
TEST_P(Groups, LongQueriesAreJudgedAtAnyDepth) {
  using Names = std::vector<std::string>;
  std::mt19937 random(3);
  for (const auto& [scores_apart, grades_apart] :
       {std::pair(3U, 4U), {400U, 4U}, {1U << 20, 1U << 20}}) {
    reference::Table table{reference::Task::Ranking};
    for (int query = 0;
         const int items : {1, 16, 512, 513, GetParam() == Device::Cuda ? 1500 : 17'000, 70}) {
      for (int item = 0; item < items; ++item) {
        const auto level = static_cast<unsigned>(random() % scores_apart);
        const bool last = item % 50 == 7;
        const double grade =
            !last && level % 3 == 1 ? 4.0 * (level * 7 % grades_apart) / grades_apart : 0;
        const double score = last ? -kernels::kInfinity : level;
        table.rows.push_back({{grade}, {score}, 1, query});
      }
      ++query;
    }
    if (scores_apart == 400) std::shuffle(table.rows.begin(), table.rows.end(), random);
    std::vector<double> grades;
    std::vector<float> scores;
    std::vector<int> queries;
    for (const reference::Row& row : table.rows) {
      grades.push_back(row.labels[0]);
      scores.push_back(static_cast<float>(row.scores[0]));
      queries.push_back(row.group);
    }
    for (const Names& metrics : {Names{"ndcg@10", "map@64", "mrr@3", "precision@5"},
                                 Names{"ndcg", "dcg@600", "map", "mrr", "recall@100"}}) {
      const Report report =
          engine.evaluate(Retrieval{grades, {{"m", scores}}, queries}, values_of(metrics));
      for (const Result& result : report.results)
        EXPECT_TRUE(same(result.value, reference::evaluate(table, query_of(report, result))))
            << describe(report, result) << scores_apart;
    }
  }
}

TEST_P(Groups, EachProblemCountsOnce) {
  for (const bool shuffled : {false, true}) {
    const Grouped data(Task::Mean, shuffled);
    const Mean input{{{.predictions = data.scores}}, data.groups, data.rows()};
    data.expect_reference(engine.evaluate(
        input, {.metrics = {"mean", "pass@1", "pass@3"}, .bootstrap = {.resamples = 32}}));
    EXPECT_THROW(engine.evaluate(input, {.metrics = {"pass@13"}}), InputError);
    EXPECT_THROW(engine.evaluate(Mean{input.models, data.groups, {.weight = data.scores}}, {}),
                 InputError);
  }
}

TEST_P(Groups, AreBroughtTogetherInParts) {
  const Grouped ranked(Task::Ranking, true);
  const Grouped sampled(Task::Mean, true);
  const std::vector<std::pair<Input, std::vector<std::string>>> jobs = {
      {Retrieval{ranked.grades, {{"m", ranked.scores}}, ranked.groups, ranked.rows()}, {"ndcg@3"}},
      {Mean{{{.predictions = sampled.scores}}, sampled.groups}, {"mean", "pass@3"}}};
  for (const auto& [input, metrics] : jobs) {
    Options options{.metrics = metrics, .bootstrap = {.resamples = 8}};
    const Report whole = engine.evaluate(input, options);
    options.memory_limit = 20'000;
    const Report parts = engine.evaluate(input, options);
    expect_same(parts, whole);
    EXPECT_EQ(parts.results[0].note, whole.results[0].note);
    options.bootstrap.scheme = Scheme::Multinomial;  // Its refusal shows that the limit is tight.
    EXPECT_THROW(engine.evaluate(input, options), InputError);
  }
}

TEST_P(Groups, QuantilesOfErrorsReplay) {
  for (const Weighting weighting : {Weighting::None, Weighting::Any}) {
    const Sample sample(
        {.task = Task::Regression, .rows = 90, .ties = true, .weighting = weighting, .slices = 2});
    const Report report =
        sample.evaluate(engine, {.metrics = {"median_absolute_error", "max_error"},
                                 .bootstrap = {.resamples = 9, .keep_resamples = true}});
    std::vector<std::int64_t> draws(90);
    for (int row = 0; row < 90; ++row) draws[row] = poisson_count(0, row, 8);
    for (const Result& result : report.results) {
      const Slice& slice = report.slices[result.slice];
      const reference::Query query = query_of(report, result);
      EXPECT_TRUE(same(result.value, reference::evaluate(sample.expanded(slice), query)));
      if (query.metric == "max_error") {
        EXPECT_FALSE(result.interval);
      } else {
        EXPECT_TRUE(same(result.resamples.at(8),
                         reference::evaluate(sample.expanded(slice, draws), query)));
      }
    }
  }
}

TEST_P(Groups, LossesOfPositiveNumbersMatchTheReference) {
  Sample sample({.task = Task::Regression, .rows = 70, .weighting = Weighting::Any});
  for (reference::Row& row : sample.table.rows) {
    row.labels[0] = std::exp(row.labels[0]);
    row.scores[0] = std::exp(row.scores[0]);
  }
  const Report report =
      sample.evaluate(engine, {.metrics = {"all"}, .bootstrap = {.resamples = 8}});
  for (const Result& result : report.results) {
    EXPECT_FALSE(std::isnan(result.std_error)) << describe(report, result);
    EXPECT_TRUE(same(result.value, reference::evaluate(sample.table, query_of(report, result))));
  }
}

}  // namespace
}  // namespace bulkmetrics::test
