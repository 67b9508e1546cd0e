// The chosen threshold against trying every one.
#include <numeric>

#include "support/backends.hpp"
#include "support/counts.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

using reference::Outcome;
using reference::Point;
using reference::Real;

BM_ON_BOTH_BACKENDS(Threshold);

constexpr Real kRuledOut = -std::numeric_limits<Real>::infinity();
const ThresholdGoal kCosts{.cost_fp = 1, .cost_fn = 2.5};

Real merit(const ThresholdGoal& goal, const Outcome& of) {
  if (!goal.beta && !goal.min_precision && !goal.min_recall)
    return -goal.cost_fp * of.fp - goal.cost_fn * of.fn;
  if (of.tp == 0) return kRuledOut;
  const Real precision = of.tp / (of.tp + of.fp);
  const Real recall = of.tp / (of.tp + of.fn);
  if (goal.min_precision) return precision >= *goal.min_precision - 1e-15 ? recall : kRuledOut;
  // Of equal precisions, the one with more recall.
  if (goal.min_recall)
    return recall >= *goal.min_recall - 1e-15 ? precision + 1e-11 * recall : kRuledOut;
  const Real square = Real{*goal.beta} * *goal.beta;
  return (1 + square) * precision * recall / (square * precision + recall);
}

double brute_force(const ThresholdGoal& goal, const std::vector<Point>& points) {
  return reference::best_threshold(points, [&](const Outcome& of) { return merit(goal, of); });
}

double cost_at(const std::vector<Point>& points, double threshold) {
  return static_cast<double>(-merit(kCosts, reference::outcome_at(points, threshold)));
}

Report choose(Engine& engine, const Sample& sample, const ThresholdGoal& goal,
              const Options& options) {
  return sample.with_input([&](const Input& input) {
    return engine.best_threshold(std::get<Binary>(input), goal, options);
  });
}

TEST_P(Threshold, AMissCostsTenFalseAlarms) {
  const std::vector labels = {0, 1, 0, 1};
  const std::vector scores = {0.1, 0.2, 0.3, 0.4};
  const Binary input{labels, {{"m", scores}}};
  const Report report = engine.best_threshold(input, {.cost_fp = 1, .cost_fn = 10},
                                              {.bootstrap = {.resamples = 0}, .curves = 9});
  EXPECT_EQ(report.get("threshold").value, 0.2);
  EXPECT_EQ(report.get("cost").value, 1);
  EXPECT_EQ(report.get("saving").value, 19);
  EXPECT_EQ(report.curves.at(0).cost, (std::vector<double>{10, 11, 1, 2}));
  EXPECT_TRUE(warns(report, "not_held_out"));
  EXPECT_EQ(engine.best_threshold(input, {.cost_fp = 10, .cost_fn = 1}, values_of({}))
                .get("threshold")
                .value,
            0.4);
}

TEST_P(Threshold, EveryGoalMatchesBruteForce) {
  for (const Shape& shape : shapes(700, 9)) {
    if (shape.task != Task::Binary) continue;
    const Sample sample(shape);
    for (const ThresholdGoal& goal : std::vector<ThresholdGoal>{kCosts,
                                                                {.cost_fp = 64},
                                                                {.cost_fp = 0},
                                                                {.beta = 2},
                                                                {.min_precision = 0.75},
                                                                {.min_precision = 1},
                                                                {.min_recall = 0.9}}) {
      const Report report = choose(engine, sample, goal, values_of({}));
      for (const Slice& slice : report.slices) {
        SCOPED_TRACE(describe(shape) + ", rows " + std::to_string(slice.rows));
        const std::vector<Point> points = points_of(sample.expanded(slice));
        const double expected = brute_force(goal, points);
        const double found = report.get("threshold", {.slice = slice.key}).value;
        ASSERT_TRUE(found == expected || (std::isnan(found) && std::isnan(expected)))
            << found << " is not " << expected;
        if (std::isnan(found) || slice.weight == 0) continue;
        const Outcome of = reference::outcome_at(points, found);
        EXPECT_TRUE(same(report.get("cost", {.slice = slice.key}).value,
                         static_cast<double>(goal.cost_fp * of.fp + goal.cost_fn * of.fn)));
      }
    }
  }
}

TEST_P(Threshold, ResamplesAndTheRowsTheyLeaveOutReplay) {
  constexpr std::int64_t kResamples = 12;
  for (const int clusters : {0, 90}) {
    const Sample sample(
        {.rows = 600, .ties = clusters > 0, .weighting = Weighting::Any, .clusters = clusters});
    const Report report =
        choose(engine, sample, kCosts,
               {.bootstrap = {.resamples = kResamples, .seed = 5, .keep_resamples = true}});
    const Slice& all = report.slices[0];
    Real left_out_cost = 0;
    Real left_out_weight = 0;
    std::vector<double> costs;
    std::vector<double> default_costs;
    for (std::int64_t resample = 0; resample < kResamples; ++resample) {
      std::vector<std::int64_t> drawn;
      std::vector<std::int64_t> left_out;
      for (std::size_t row = 0; row < sample.counts.size(); ++row) {
        drawn.push_back(poisson_count(5, clusters > 0 ? sample.clusters[row] : row, resample));
        left_out.push_back(drawn.back() == 0 ? 1 : 0);
      }
      const std::vector<Point> bag = points_of(sample.expanded(all, drawn));
      const double threshold = brute_force(kCosts, bag);
      EXPECT_EQ(report.get("threshold").resamples[resample], threshold);
      const auto scale = static_cast<double>(all.weight / reference::outcome_at(bag, 0).total());
      costs.push_back(cost_at(bag, threshold) * scale);
      default_costs.push_back(cost_at(bag, 0.5) * scale);
      const std::vector<Point> rest = points_of(sample.expanded(all, left_out));
      left_out_cost += cost_at(rest, threshold);
      left_out_weight += reference::outcome_at(rest, 0).total();
    }
    const double mean = std::accumulate(costs.begin(), costs.end(), 0.0) / kResamples;
    const double rise = 1 + std::max(2.7024 * (report.get("cost").value / mean - 1), 0.0);
    for (std::int64_t resample = 0; resample < kResamples; ++resample) {
      EXPECT_TRUE(same(report.get("saving").resamples[resample],
                       std::max(default_costs[resample] - rise * costs[resample], 0.0), 1e-10));
    }
    EXPECT_TRUE(same(report.get("out_of_bag_cost").value,
                     static_cast<double>(left_out_cost / left_out_weight * all.weight)));
  }
}

TEST_P(Threshold, CountedRowsAreLeftOutLikeRepeatedOnes) {
  const Sample counted({.rows = 60, .counts = true});
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < 60; ++row) rows.insert(rows.end(), counted.counts[row], row);
  Sample repeated = counted.take(rows);
  repeated.shape.counts = false;
  const auto optimism = [&](const Sample& sample) {
    const Report report = choose(engine, sample, kCosts, {.bootstrap = {.resamples = 2048}});
    return report.get("out_of_bag_cost").value - report.get("cost").value;
  };
  EXPECT_GT(optimism(repeated), 3);
  EXPECT_NEAR(optimism(counted), optimism(repeated), 1);
}

TEST_P(Threshold, TestRowsAreJudgedAtTheirSlicesThreshold) {
  const Sample chosen_on({.rows = 300, .slices = 2});
  const Sample test({.rows = 200, .weighting = Weighting::Any, .slices = 3, .seed = 2});
  const Report report = chosen_on.with_input([&](const Input& first) {
    return test.with_input([&](const Input& second) {
      return engine.best_threshold(std::get<Binary>(first), kCosts,
                                   {.bootstrap = {.resamples = 40}}, std::get<Binary>(second));
    });
  });
  for (const SliceKey& key : {SliceKey{}, SliceKey{{"part", "0"}}, SliceKey{{"part", "1"}}}) {
    const Result& cost = report.get("test_cost", {.slice = key});
    EXPECT_TRUE(same(cost.value, cost_at(points_of(test.expanded({key})),
                                         report.get("threshold", {.slice = key}).value)));
    EXPECT_LT(cost.low, cost.value);
  }
  EXPECT_EQ(report.get("test_cost", {.slice = {{"part", "2"}}}).note,
            "no threshold was chosen for this slice");
}

TEST_P(Threshold, FlaggingNothingCanBeBest) {
  const std::vector labels = {1, 0, 0, 0, 0, 0};
  const std::vector scores = {0.1F, 0.2F, 0.3F, 0.4F, 0.5F, 0.6F};
  const Binary input{labels, {{"m", scores}}};
  const Result best =
      engine.best_threshold(input, {}, {.bootstrap = {.resamples = 64}}).get("threshold");
  EXPECT_TRUE(std::isinf(best.value) && std::isinf(best.high));
  EXPECT_EQ(best.valid_resamples, 64);
  EXPECT_TRUE(
      refuses([&] { engine.best_threshold(input, {.beta = 1, .min_recall = 0.5}); }, {"one goal"}));
  EXPECT_TRUE(refuses([&] { engine.best_threshold(input, {.cost_fp = -1}); }, {"cost_fp"}));
}

}  // namespace
}  // namespace bulkmetrics::test
