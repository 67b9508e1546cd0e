// However a column is stored, and whichever short cut that allows, the report is the same.
#include <numeric>
#include <random>

#include "support/backends.hpp"
#include "support/same_report.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

BM_ON_BOTH_BACKENDS(Encodings);

template <class T>
std::vector<T> as(const std::vector<double>& values) {
  return {values.begin(), values.end()};
}

std::vector<double> drawn_from(const std::vector<double>& choices, std::size_t rows,
                               unsigned seed) {
  std::mt19937 random(seed);
  std::vector<double> values(rows);
  for (double& value : values) value = choices[random() % choices.size()];
  return values;
}

template <class Byte>
void expect_bytes_like_floats(Engine& engine, const std::vector<double>& classes) {
  constexpr std::int64_t kRows = 700;
  const std::vector<double> labels = drawn_from(classes, kRows, 1);
  const std::vector<double> predictions = drawn_from(classes, kRows, 2);
  const std::vector<Byte> label_bytes = as<Byte>(labels);
  const std::vector<Byte> predicted_bytes = as<Byte>(predictions);
  // Weights need each row's class number, and so take the bytes through their table.
  for (const Rows& rows : {Rows{}, Rows{.weight = Column(labels.data(), kRows)}}) {
    if (rows.weight && classes.front() < 0) continue;
    const Options options{.metrics = {"accuracy", "f1", "mcc"}, .bootstrap = {.resamples = 8}};
    expect_same(
        engine.evaluate(Multiclass{label_bytes, {{"m", {}, predicted_bytes}}, {}, false, rows},
                        options),
        engine.evaluate(Multiclass{labels, {{"m", {}, predictions}}, {}, false, rows}, options));
  }
}

TEST_P(Encodings, ClassBytesNeedNotCountFromZero) {
  expect_bytes_like_floats<std::uint8_t>(engine, {0, 1, 2, 3});
  expect_bytes_like_floats<std::uint8_t>(engine, {1, 7, 128, 255});
  expect_bytes_like_floats<std::int8_t>(engine, {-128, -1, 0, 127});
  std::vector<double> many(100);  // Their matrix has more cells than a block can count by itself.
  std::iota(many.begin(), many.end(), 100);
  expect_bytes_like_floats<std::uint8_t>(engine, many);
}

TEST_P(Encodings, BytesAreCountedAtAnyAlignment) {
  const auto backend = make_backend();
  const std::vector<std::uint8_t> bytes = as<std::uint8_t>(drawn_from({0, 1, 2}, 1000, 1));
  const kernels::Array<std::uint8_t> stored(backend->memory(), bytes);
  for (const auto& [outer, inner] : {std::pair(0, 16), {1, 16}, {32, 7}}) {
    constexpr std::int64_t kRows = 901;
    std::vector<std::int64_t> expected(9);
    for (int row = 0; row < kRows; ++row) ++expected[3 * bytes[outer + row] + bytes[inner + row]];
    const kernels::Cells cells{.rows = kRows,
                               .outer = kernels::view_of(stored.data() + outer, kRows),
                               .outer_cells = 3,
                               .inner = kernels::view_of(stored.data() + inner, kRows),
                               .inner_cells = 3};
    EXPECT_EQ(backend->count(cells, nullptr).to_host(), expected);
  }
}

TEST_P(Encodings, OneWideIntegerAmongSmallOnesKeepsItsValue) {
  const std::vector<double> labels = drawn_from({0, 1}, 5000, 1);
  const std::vector<double> scores = drawn_from({0.1, 0.2, 0.7}, 5000, 2);
  // The sample that picks a narrower type for the upload skips row 1.
  for (const double rare : {2.0, -1.0, 256.0, -129.0, 65536.0, 0x1p32, -0x1p40}) {
    std::vector<double> slices = drawn_from({0, 1}, 5000, 3);
    slices[1] = rare;
    const auto evaluate = [&](const Column& slice) {
      return engine.evaluate(
          Binary{
              .labels = labels, .models = {{"m", scores}}, .rows = {.slices = {slice.named("s")}}},
          values_of({"roc_auc"}));
    };
    const Report report = evaluate(as<std::int64_t>(slices));
    ASSERT_EQ(report.slices.size(), 4);
    const Slice& alone = report.slices[rare < 0 ? 1 : 3];
    EXPECT_EQ(alone.rows, 1);
    EXPECT_EQ(alone.key[0].second, std::to_string(static_cast<std::int64_t>(rare)));
  }
}

TEST_P(Encodings, ClustersDrawTheSameAsNumbersAndAsText) {
  const std::vector<std::int64_t> ids = {
      INT64_MIN,        -9007199254740993,   -5,       0, 9007199254740991,
      9007199254740992, 1000000000000000000, INT64_MAX};
  const std::vector<int> codes = as<int>(drawn_from({0, 1, 2, 3, 4, 5, 6, 7}, 200, 3));
  std::vector<std::string> names;
  std::vector<std::int64_t> numbers;
  names.reserve(ids.size());
  numbers.reserve(codes.size());
  for (const std::int64_t id : ids) names.push_back(std::to_string(id));
  for (const int code : codes) numbers.push_back(ids[code]);
  const std::vector<double> labels = drawn_from({0, 1}, 200, 1);
  const std::vector<double> scores = drawn_from({0.1, 0.2, 0.7}, 200, 2);
  const auto evaluate = [&](const Column& cluster) {
    return engine.evaluate(
        Binary{.labels = labels, .models = {{"m", scores}}, .rows = {.cluster = cluster}},
        {.metrics = {"roc_auc"}, .bootstrap = {.resamples = 40}});
  };
  expect_same(evaluate(numbers), evaluate(Column(codes).with_categories(names)));
}

TEST_P(Encodings, SlicesThatShareTheWholeDatasSortAreRankedRight) {
  // 256 slices are the most that can, and only with scores of fewer than 32 bits.
  for (const int slices : {2, 256, 257}) {
    const Sample sample({.rows = 3000, .ties = true, .slices = slices});
    std::vector<float> scores;
    std::vector<double> labels;
    std::vector<int> slice_of_row;
    for (const reference::Row& row : sample.table.rows) {
      slice_of_row.push_back(static_cast<int>(labels.size()) % slices);
      scores.push_back(static_cast<float>(row.scores[0]));
      labels.push_back(row.labels[0]);
    }
    const Report report =
        engine.evaluate(Binary{.labels = labels,
                               .models = {{"m", scores}},
                               .rows = {.slices = {Column(slice_of_row).named("s")}}},
                        values_of({"roc_auc", "average_precision"}));
    ASSERT_EQ(report.slices.size(), slices + 1);
    for (const Result& result : report.results) {
      reference::Table table;
      for (std::size_t row = 0; row < labels.size(); ++row) {
        if (result.slice == 0 || slice_of_row[row] == result.slice - 1)
          table.rows.push_back({{labels[row]}, {scores[row]}});
      }
      EXPECT_TRUE(same(result.value, reference::evaluate(table, query_of(report, result))))
          << describe(report, result);
    }
  }
}

}  // namespace
}  // namespace bulkmetrics::test
