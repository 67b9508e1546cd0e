// The search for weak slices, against brute force.
#include <map>
#include <numeric>
#include <random>

#include "analyses/slice_search/choose.hpp"
#include "support/backends.hpp"
#include "support/same_report.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

using kernels::Array;
using kernels::FeatureSet;
using kernels::Half;
using kernels::i64;
using kernels::LossSums;
using kernels::u8;
using Cell = std::map<int, int>;  // The bin of each feature that has a condition.

BM_ON_BOTH_BACKENDS(SliceSearches);

/// Rows with weights, counts and some losses that do not count. The table of the last three
/// features is too large for a GPU's shared memory.
struct Binned {
  static constexpr i64 kRows = 1500;
  std::vector<kernels::i32> sizes{2, 3, 12, 12, 11};
  std::vector<u8> bins = std::vector<u8>(sizes.size() * kRows);
  std::vector<double> losses;
  std::vector<double> weights;
  std::vector<i64> counts;
  std::vector<kernels::i32> clusters;
  std::vector<i64> held_out;

  Binned() {
    std::mt19937 random(3);
    for (i64 row = 0; row < kRows; ++row) {
      for (std::size_t feature = 0; feature < sizes.size(); ++feature)
        bins[feature * kRows + row] = random() % sizes[feature];
      const double loss = std::normal_distribution(has(row, {{0, 1}, {1, 2}}) ? 1.0 : -0.2)(random);
      losses.push_back(row % 17 == 0 ? kUndefined : loss);
      weights.push_back(0.5 + static_cast<double>(random() % 4));
      counts.push_back(row == 1 ? 300 : 1 + static_cast<i64>(random() % 3));
      clusters.push_back(static_cast<kernels::i32>(row % 70));
    }
  }

  bool has(i64 row, const Cell& cell) const {
    return std::ranges::all_of(
        cell, [&](const auto& each) { return bins[each.first * kRows + row] == each.second; });
  }

  /// The rows, weight, weighted loss and its squares in each cell of the choosing half.
  std::map<Cell, std::array<double, 4>> brute_force() const {
    std::map<Cell, std::array<double, 4>> sums;
    for (i64 row = 0; row < kRows; ++row) {
      const auto times = static_cast<double>(counts[row] - held_out[row]);
      for (unsigned subset = 0; subset < 1U << sizes.size() && !std::isnan(losses[row]); ++subset) {
        Cell cell;
        for (int feature = 0; feature < std::ssize(sizes); ++feature) {
          if ((subset >> feature & 1) != 0) cell[feature] = bins[feature * kRows + row];
        }
        if (cell.size() > 3) continue;
        const double loss = weights[row] * losses[row];
        const std::array own{1.0, weights[row], loss, loss * loss};
        for (int term = 0; term < 4; ++term) sums[cell].at(term) += times * own.at(term);
      }
    }
    return sums;
  }
};

/// The same rows on a back end.
struct Uploaded {
  Uploaded(kernels::Backend& backend, Binned& data)
      : bins(backend.memory(), data.bins),
        losses(backend.memory(), data.losses),
        weights(backend.memory(), data.weights),
        counts(backend.memory(), data.counts),
        rows{Binned::kRows, std::ssize(data.sizes), bins.data(), losses.data(), view_of(weights), 1,
             counts.data()},
        held_out(backend.hold_out(rows, nullptr, 7)) {
    rows.halves = held_out.halves.data();
    rows.held_out_count = held_out.counts.data();
    data.held_out = held_out.counts.to_host();
  }

  Array<u8> bins;
  Array<double> losses;
  Array<double> weights;
  Array<i64> counts;
  kernels::SearchRows rows;
  kernels::HeldOut held_out;
};

Cell cell_at(const FeatureSet& set, kernels::i32 index) {
  Cell cell;
  for (int place = 0; place < set.size; ++place)
    cell[set.features[place]] = set.bin_at(index, place);
  return cell;
}

/// The z of a cell against the rest of a wider one, and the sum of squares between the two.
std::pair<double, double> naive_contrast(const std::array<double, 4>& own,
                                         const std::array<double, 4>& wider) {
  const auto variance = [](const std::array<double, 4>& of) {
    return (of[3] * of[0] - of[2] * of[2]) / (of[1] * of[1]);
  };
  const double gap = own[2] / own[1] - (wider[2] - own[2]) / (wider[1] - own[1]);
  const double error =
      std::max(variance(own), variance(wider)) * (1 / own[0] + 1 / (wider[0] - own[0]));
  return {gap / std::sqrt(error), gap * gap * own[1] * (wider[1] - own[1]) / wider[1]};
}

Cell naive_worst(const std::map<Cell, std::array<double, 4>>& sums, const kernels::SliceBar& bar) {
  std::pair<double, Cell> worst;
  for (const auto& [cell, own] : sums) {
    const auto [z, explained] = naive_contrast(own, sums.at({}));
    bool clears = own[0] >= static_cast<double>(bar.rows) && z >= bar.z.at(cell.size());
    for (const auto& condition : cell) {
      Cell parent = cell;
      parent.erase(condition.first);
      clears = clears && naive_contrast(own, sums.at(parent)).first >= bar.z.at(cell.size());
    }
    if (clears) worst = std::max(worst, {explained, cell});
  }
  return worst.second;
}

TEST_P(SliceSearches, TablesAndTheirWorstCellAreThoseOfBruteForce) {
  const auto backend = make_backend();
  Binned data;
  const Uploaded on(*backend, data);
  const std::vector<FeatureSet> sets = host::feature_sets(data.sizes, 3);
  ASSERT_EQ(sets.size(), 1 + 5 + 10 + 10);
  const kernels::FixedPoint scales = host::fixed_point_for(backend->row_moments(on.rows, {}));
  const host::Tables tables(*backend, sets, scales);
  const auto expect_brute_force = [&] {
    auto sums = data.brute_force();
    for (const kernels::SliceBar& bar :
         {kernels::SliceBar{8, {0, 1, 1.5, 2}}, {2, {0, 1, 99, 99}}}) {
      const kernels::WorstCell worst = backend->worst_cell(tables.view(), bar);
      const FeatureSet& set = sets[worst.set];
      EXPECT_EQ(cell_at(set, static_cast<int>(worst.cell - set.first_cell)),
                naive_worst(sums, bar));
    }
    std::vector<LossSums> found(tables.view().all_cells);
    backend->memory().download(found.data(), tables.view().cells,
                               std::ssize(found) * i64{sizeof(LossSums)});
    EXPECT_GT(found[0].weight, i64{1} << 32);
    for (const FeatureSet& set : sets) {
      for (int index = 0; index < set.cells(); ++index) {
        const LossSums& own = found[set.first_cell + index];
        const auto [rows, weight, loss, squares] = sums[cell_at(set, index)];
        ASSERT_EQ(own.rows, rows);
        ASSERT_NEAR(static_cast<double>(own.weight) / scales.weight, weight, 1e-6 * rows);
        ASSERT_NEAR(static_cast<double>(own.loss) / scales.loss, loss, 1e-6 * rows);
        ASSERT_NEAR(static_cast<double>(own.squares) / scales.squares, squares, 1e-5 * rows);
      }
    }
  };
  backend->limit(1 << 16);  // The rows then go in several steps.
  tables.update(on.rows, {}, [](double /*share*/) {});
  expect_brute_force();

  tables.update(on.rows, {{}, {{{0, 1, 1}, {1, 2, 2}}}, -1.2}, [](double /*share*/) {});
  for (i64 row = 0; row < Binned::kRows; ++row)
    data.losses[row] -= data.has(row, {{0, 1}, {1, 2}}) ? 1.2 : 0;
  expect_brute_force();
}

TEST_P(SliceSearches, MomentsOfRowsAndOfClustersAreThoseOfBruteForce) {
  const auto backend = make_backend();
  Binned data;
  Uploaded on(*backend, data);
  EXPECT_NEAR(static_cast<double>(data.held_out[1]), 150, 35);
  const kernels::RowSelection selection{
      Half::HeldOut, {{{0, 1, 1}}}, {kernels::Conditions{{{1, 0, 0}}}}};
  double squares = 0;
  std::map<int, double> of_cluster;
  for (i64 row = 0; row < Binned::kRows; ++row) {
    if (!data.has(row, {{0, 1}}) || data.has(row, {{1, 0}}) || std::isnan(data.losses[row]))
      continue;
    const double loss = data.weights[row] * data.losses[row];
    squares += static_cast<double>(data.held_out[row]) * loss * loss;
    of_cluster[data.clusters[row]] += static_cast<double>(data.held_out[row]) * loss;
  }
  EXPECT_TRUE(same(backend->row_moments(on.rows, selection).loss_squares, squares));
  squares = 0;
  for (const auto& each : of_cluster) squares += each.second * each.second;
  const Array<kernels::i32> clusters(backend->memory(), data.clusters);
  on.rows.cluster = clusters.data();
  on.rows.clusters = 70;
  EXPECT_TRUE(same(backend->cluster_moments(on.rows, selection, {1e9, 1e9, 1}).loss_squares,
                   squares, 1e-7));
}

/// Whether the first metric is worse in a row than on average.
std::vector<int> is_bad(const Sample& sample, const reference::Query& query, bool is_loss) {
  std::vector<double> losses;
  for (const reference::Row& row : sample.table.rows) {
    reference::Table one{sample.table.task, sample.table.columns, sample.table.logits, {row}};
    one.rows[0].weight = 1;
    losses.push_back((is_loss ? 1 : -1) * reference::evaluate(one, query));
  }
  const double mean =
      std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(losses.size());
  std::vector<int> flags;
  flags.reserve(losses.size());
  for (const double loss : losses) flags.push_back(loss > mean ? 1 : 0);
  return flags;
}

TEST_P(SliceSearches, FindTheBadRowsInEveryTask) {
  const std::vector<std::pair<Shape, std::string>> jobs = {
      {{.task = Task::Binary, .clusters = 150}, "accuracy"},
      {{.task = Task::Binary, .logits = true, .counts = true}, "log_loss"},
      {{.task = Task::Multiclass, .weighting = Weighting::Any}, "accuracy"},
      {{.task = Task::Multiclass, .classes = 2}, "brier"},
      {{.task = Task::Multiclass, .classes = 5}, "top_k_accuracy@2"},
      {{.task = Task::Multilabel}, "accuracy"},
      {{.task = Task::Regression}, "mae"}};
  for (auto [shape, metric] : jobs) {
    shape.rows = 600;
    SCOPED_TRACE(describe(shape) + ", " + metric);
    const Sample sample(shape);
    const bool is_loss = metric.find("accuracy") == std::string::npos;
    const std::vector<int> bad = is_bad(sample, {metric}, is_loss);
    std::vector<float> noise(shape.rows);
    std::ranges::generate(noise, std::mt19937(1));
    const auto search = [&, name = metric](Engine& on) {
      return sample.with_input([&](const Input& input) {
        return on.find_slices({input, {Column(noise).named("x"), Column(bad).named("bad")}}, {},
                              {.metrics = {name}, .bootstrap = {.resamples = 16}});
      });
    };
    const Report report = search(engine);
    ASSERT_EQ(report.found_slices.size(), 1U);
    const FoundSlice& found = report.found_slices[0];
    EXPECT_EQ(found.where, R"("bad" = 1)");
    // The halves are random, so their values are near those of all such rows.
    std::array<std::vector<std::size_t>, 2> rows;
    for (std::size_t row = 0; row < shape.rows; ++row) rows.at(bad[row]).push_back(row);
    const auto value_of = [&, name = metric](const std::vector<std::size_t>& some) {
      return reference::evaluate(sample.take(some).expanded({}), {name});
    };
    const double gap = std::abs(value_of(rows[1]) - value_of(rows[0]));
    EXPECT_NEAR(found.value, value_of(rows[1]), gap / 5);
    EXPECT_NEAR(found.rest, value_of(rows[0]), gap / 10);
    Engine cpu({.device = Device::Cpu});
    expect_same(report, search(cpu));
    EXPECT_TRUE(same(found.rest, search(cpu).found_slices.at(0).rest));
  }
}

}  // namespace
}  // namespace bulkmetrics::test
