// Sorting, tie groups and curves, at the sizes where words, warps and tiles end.
#include <bit>
#include <random>

#include "reference.hpp"
#include "support/backends.hpp"

namespace bulkmetrics::test {
namespace {

BM_ON_BOTH_BACKENDS(Ranking);

const std::vector<std::string> kMetrics = {"roc_auc",         "average_precision",
                                           "partial_auc@0.2", "ks",
                                           "tpr_at_fpr@0.1",  "precision_at_recall@0.8"};

template <class Score>
struct Scored {
  /// `make(value, row)` gives a score from a noisy value that is higher for positives.
  template <class Make>
  Scored(std::size_t rows, const Make& make) {
    std::mt19937 random(rows);
    std::normal_distribution<double> normal;
    for (std::size_t row = 0; row < rows; ++row) {
      labels.push_back(random() % 3 == 0 ? 1 : 0);
      scores.push_back(static_cast<Score>(make(normal(random) + labels.back(), row)));
      points.push_back({static_cast<double>(scores.back()), labels.back() == 1});
    }
  }

  Binary input() const { return {.labels = labels, .models = {{"m", scores}}}; }

  std::vector<std::uint8_t> labels;
  std::vector<Score> scores;
  std::vector<reference::Point> points;
};

void expect_exact(Engine& engine, const Binary& input,
                  const std::vector<reference::Point>& points) {
  SCOPED_TRACE(points.size());
  Options options = values_of(kMetrics);
  options.curves = kEveryThreshold;
  const Report report = engine.evaluate(input, options);
  for (const std::string& metric : kMetrics) {
    EXPECT_TRUE(same(report.get(metric).value,
                     static_cast<double>(reference::ranking_metric(metric, points))))
        << metric;
  }
  const std::vector<reference::CurvePoint> expected = reference::curve(points);
  const Curve& curve = report.curves.at(0);
  ASSERT_EQ(curve.threshold.size(), expected.size());
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const auto& [threshold, tp, fp] = expected[index];
    ASSERT_EQ(curve.threshold[index], threshold);
    ASSERT_TRUE(same(curve.tpr[index], static_cast<double>(tp / expected.back().tp)));
    ASSERT_TRUE(same(curve.fpr[index], static_cast<double>(fp / expected.back().fp)));
    ASSERT_TRUE(same(curve.precision[index], static_cast<double>(tp / (tp + fp))));
  }
}

template <class Score, class Make>
void expect_exact(Engine& engine, std::size_t rows, const Make& make) {
  const Scored<Score> data(rows, make);
  expect_exact(engine, data.input(), data.points);
}

double plain(double value, std::size_t /*row*/) { return value; }

TEST_P(Ranking, NoRowsIsAnError) {
  EXPECT_TRUE(refuses([&] { engine.evaluate(Scored<float>(0, plain).input()); }, {"no rows"}));
}

TEST_P(Ranking, SmallSizes) {
  for (const std::size_t rows :
       {1, 2, 3, 31, 32, 33, 63, 64, 65, 127, 128, 129, 1023, 1024, 1025}) {
    expect_exact<float>(engine, rows, plain);
  }
}

TEST_P(Ranking, SeveralTiles) {
  for (const std::size_t rows : {16383, 16384, 16385, 70001}) {
    expect_exact<float>(engine, rows,
                        [](double value, std::size_t) { return 1 / (1 + std::exp(-value)); });
  }
}

TEST_P(Ranking, AllScoresEqual) {
  for (const double score : {0.0, -3.0, 0.5})
    expect_exact<double>(engine, 17000, [=](double, std::size_t) { return score; });
}

TEST_P(Ranking, ATieGroupSpansTiles) {
  expect_exact<float>(engine, 40000,
                      [](double value, std::size_t) { return std::abs(value) < 2.5 ? 0 : value; });
}

TEST_P(Ranking, SortedAndNegativeScores) {
  expect_exact<float>(engine, 3000,
                      [](double, std::size_t row) { return static_cast<double>(row); });
  expect_exact<double>(engine, 3000, [](double value, std::size_t) { return -std::exp(-value); });
}

TEST_P(Ranking, KeysThatLeaveNoSpareBit) {
  const auto every_exponent = [](double value, std::size_t row) {
    const std::array<double, 6> ends = {INFINITY, -INFINITY, 5e-324, -5e-324, 1e-45, -1e-45};
    return row < ends.size() ? ends.at(row) : value;
  };
  expect_exact<float>(engine, 2000, every_exponent);
  expect_exact<double>(engine, 2000, every_exponent);
}

TEST_P(Ranking, IntegerScores) {
  const auto spread = [](double value, std::size_t) {
    return std::clamp(value * 20, -120.0, 120.0);
  };
  expect_exact<std::int8_t>(engine, 500, spread);
  expect_exact<std::int32_t>(engine, 500, spread);
  expect_exact<std::uint16_t>(engine, 500,
                              [&](double value, std::size_t) { return 200 + spread(value, 0); });
  expect_exact<std::uint64_t>(engine, 500,
                              [](double value, std::size_t) { return 1e19 + value * 1e18; });

  // These two are one number as doubles.
  const std::vector<std::int64_t> scores = {(std::int64_t{1} << 62), (std::int64_t{1} << 62) + 1};
  const std::vector<int> labels = {0, 1};
  EXPECT_EQ(
      engine.evaluate(Binary{labels, {{"m", scores}}}, values_of({"roc_auc"})).get("roc_auc").value,
      1);
}

TEST_P(Ranking, SixteenBitScores) {
  Scored<float> data(900, plain);
  std::vector<std::uint16_t> brain;
  std::vector<std::uint16_t> half;
  std::vector<reference::Point> half_points;
  for (reference::Point& point : data.points) {
    const std::uint32_t bits = std::bit_cast<std::uint32_t>(static_cast<float>(point.score));
    brain.push_back(bits >> 16);
    point.score = std::bit_cast<float>(bits & 0xffff0000U);
    half.push_back(bits & 0xbfffU);  // Any finite half, subnormal ones too.
    const int exponent = half.back() >> 10 & 31;
    const double size =
        std::ldexp((half.back() & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
    half_points.push_back({half.back() >> 15 != 0 ? -size : size, point.positive});
  }
  expect_exact(engine, {data.labels, {{"m", Column(brain.data(), 900, DataType::BFloat16)}}},
               data.points);
  expect_exact(engine, {data.labels, {{"m", Column(half.data(), 900, DataType::Float16)}}},
               half_points);
}

TEST_P(Ranking, WeightsAcrossTiles) {
  Scored<float> data(20000, [](double value, std::size_t) { return std::round(value * 50); });
  std::vector<double> weights;
  for (reference::Point& point : data.points)
    point.weight = weights.emplace_back(static_cast<double>(weights.size() % 7) / 3);
  Binary input = data.input();
  input.rows.weight = weights;
  expect_exact(engine, input, data.points);
}

TEST_P(Ranking, WeightedKeysOfEveryWidth) {
  const auto check = [&](auto data) {
    std::vector<double> weights;
    for (reference::Point& point : data.points)
      point.weight = weights.emplace_back(1 + weights.size() % 5);
    Binary input = data.input();
    input.rows.weight = weights;
    expect_exact(engine, input, data.points);
  };
  check(Scored<float>(3000, plain));
  check(Scored<double>(3000, plain));
}

TEST_P(Ranking, AThinnedCurveKeepsItsEndsAndStaysClose) {
  const Scored<float> data(5000, plain);
  Options options = values_of({"roc_auc"});
  options.curves = 50;
  const Curve curve = engine.evaluate(data.input(), options).curves.at(0);
  const std::vector<reference::CurvePoint> full = reference::curve(data.points);
  ASSERT_EQ(curve.threshold.size(), 50U);
  EXPECT_EQ(curve.threshold.front(), full.front().threshold);
  EXPECT_EQ(curve.threshold.back(), full.back().threshold);
  for (std::size_t index = 1; index < 50; ++index) {
    const auto point = std::find_if(full.begin(), full.end(), [&](const auto& each) {
      return each.threshold == curve.threshold[index];
    });
    ASSERT_NE(point, full.end());
    EXPECT_TRUE(same(curve.tpr[index], static_cast<double>(point->tp / full.back().tp)));
    EXPECT_LT(curve.tpr[index] + curve.fpr[index] - curve.tpr[index - 1] - curve.fpr[index - 1],
              0.045);
  }
}

TEST_P(Ranking, TotalsPastThirtyTwoBits) {
  const std::vector<int> labels = {1, 0, 1, 0};
  const std::vector<double> scores = {0.9, 0.6, 0.4, 0.1};
  for (const std::int64_t unit :
       {std::int64_t{1} << 28, std::int64_t{1} << 30, std::int64_t{1} << 40}) {
    const std::vector<std::int64_t> counts = {3 * unit, unit, unit, 2 * unit};
    const Report report = engine.evaluate(
        Binary{.labels = labels, .models = {{"m", scores}}, .rows = {.count = counts}},
        {.metrics = {"roc_auc", "f1"}, .bootstrap = {.resamples = 256}});
    EXPECT_EQ(report.slices[0].rows, 7 * unit);
    EXPECT_TRUE(same(report.get("f1").value, 0.75));
    const Result& auc = report.get("roc_auc");
    EXPECT_TRUE(same(auc.value, 11.0 / 12));
    // The AUC is 1 - pq for the shares p = 1/4 and q = 1/3, whose variances are binomial.
    const double std_error = std::sqrt((3.0 / 64 / 9 + 2.0 / 27 / 16) / static_cast<double>(unit));
    EXPECT_NEAR(auc.std_error / std_error, 1, 0.15);
    EXPECT_NEAR((auc.low + auc.high) / 2, auc.value, 0.5 * std_error);
  }
}

}  // namespace
}  // namespace bulkmetrics::test
