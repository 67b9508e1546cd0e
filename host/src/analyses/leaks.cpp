// Finds features that alone predict the label almost perfectly, which suggests a leak.
#include <algorithm>
#include <cmath>

#include "aggregate/ranking.hpp"
#include "analyses/analyses.hpp"
#include "analyses/numbers.hpp"
#include "core/text.hpp"
#include "kernels/metrics/ranking.hpp"

namespace bulkmetrics::host {
namespace {

constexpr double kLeakingR2 = 0.9;
constexpr double kLeakingAuc = 0.99;
/// An AUC must also be this many standard deviations from chance, so that tiny data is not flagged.
constexpr double kMinZ = 4;
constexpr i64 kRowsPerBin = 10;
/// With fewer bins even a copy of the label would explain too little, so few rows get smaller bins.
constexpr i64 kMinBins = 8;
constexpr i64 kMinRowsPerBin = 3;
constexpr i64 kMaxFeatureBins = 1024;

/// The spread of the labels among the rows that share a feature value or a bin.
struct Cell {
  double rows = 0;
  double within = 0;  // This sums the squared distances from the cell's own mean.
  double about = 0;   // This sums the squared distances from the mean of all rows.
};

/// Each class is treated as a one-hot vector, so that squared distances apply to classes too.
std::vector<Cell> cells_of_classes(const PreparedData& data, const Codes& codes) {
  Backend& backend = data.backend();
  const Cells by_class{
      .rows = data.rows, .inner = data.stored_labels, .inner_cells = std::ssize(data.classes)};
  std::vector<double> shares;
  double share_squares = 0;
  for (const i64 rows : backend.count(by_class, data.count).to_host()) {
    shares.push_back(static_cast<double>(rows) / static_cast<double>(data.total_rows));
    share_squares += shares.back() * shares.back();
  }
  Cells both = by_class;
  both.slice = codes.of_row.data();
  both.slices = codes.size;
  const Pairs parts = backend.occupied(both);
  const std::vector<i32> code_of = parts.first.to_host();
  const std::vector<i32> label_of = parts.second.to_host();
  const std::vector<i64> counts =
      backend
          .count({.rows = data.rows, .slice = parts.of_row.data(), .slices = parts.size()},
                 data.count)
          .to_host();
  std::vector<Cell> cells(codes.size);
  for (i64 part = 0; part < parts.size(); ++part)
    cells[code_of[part]].rows += static_cast<double>(counts[part]);
  for (i64 part = 0; part < parts.size(); ++part) {
    Cell& cell = cells[code_of[part]];
    const auto rows = static_cast<double>(counts[part]);
    cell.within += rows * (1 - rows / cell.rows);
    cell.about += rows * (1 - 2 * shares[label_of[part]] + share_squares);
  }
  return cells;
}

std::vector<Cell> cells_of_targets(const PreparedData& data, const View& targets,
                                   const Codes& codes) {
  Backend& backend = data.backend();
  const Units units{.size = data.count};
  const Sums all =
      backend.sum(backend.group({.rows = data.rows}), {0, 1}, {.a = targets}, units, {}).fetch(0);
  const Array<double> centres(backend.memory(),
                              std::vector<double>(codes.size, all.of[1] / all.of[0]));
  const Grouping grouping =
      backend.group({.rows = data.rows, .slice = codes.of_row.data(), .slices = codes.size});
  std::vector<Cell> cells;
  for (const Sums& sums :
       backend
           .sum(grouping, {0, codes.size},
                {.kind = TermKind::Spread, .b = targets, .centres = centres.data()}, units, {})
           .to_host()) {
    const auto [rows, unused, deviations, squares] = sums.of;
    cells.push_back(
        {rows, rows > 0 ? std::max(squares - deviations * deviations / rows, 0.0) : 0, squares});
  }
  return cells;
}

/// Returns the R2 of predicting each row by the mean of the other rows in its cell.
double left_out_r2(const std::vector<Cell>& cells) {
  double errors = 0;
  double variation = 0;
  for (const Cell& cell : cells) {
    errors += cell.rows > 1 ? cell.within * std::pow(cell.rows / (cell.rows - 1), 2) : cell.about;
    variation += cell.about;
  }
  return 1 - errors / variation;
}

/// Pools the values that occur only once into one cell. An id column then predicts nothing, but
/// free text that only one class has is still caught.
Codes pool_singletons(const PreparedData& data, Codes codes) {
  std::vector<i32> places;
  const auto pool = static_cast<i32>(codes.size);
  for (const i64 rows :
       data.backend()
           .count({.rows = data.rows, .slice = codes.of_row.data(), .slices = codes.size},
                  data.count)
           .to_host())
    places.push_back(rows == 1 ? pool : static_cast<i32>(places.size()));
  if (std::count(places.begin(), places.end(), pool) < 2) return codes;
  return {look_up(data.backend(), codes.of_row, places), codes.size + 1};
}

Codes quantile_bins(SamplingDesign& design, const Scores& numbers, i64 bins) {
  Backend& backend = design.data.backend();
  return {backend.bins_between(numbers.view,
                               bin_edges(backend, distribution_of(design, numbers), bins)),
          bins + 1};
}

/// Gives each number its own cell if the numbers recur, since bins would lump rare ones together.
std::optional<Codes> exact_values(const PreparedData& data, const Scores& numbers) {
  const Array<u64> ordinals = data.backend().distinct(numbers.view, numbers.stats);
  if (ordinals.size() > std::min(data.total_rows / 2, kMaxClasses)) return std::nullopt;
  std::vector<double> edges;
  for (const u64 ordinal : ordinals.to_host()) {
    const double number = kernels::number_of(ordinal, numbers.view.type);
    if (!std::isnan(number)) edges.push_back(number);
  }
  return Codes{data.backend().bins_between(numbers.view, edges), std::ssize(edges) + 2};
}

/// Returns the best leave-one-out R2 over the ways to group the rows by a feature. A regression
/// also tries the `ranks` of its targets, because a few outliers can make up most of the variation.
Value explained(SamplingDesign& design, std::optional<Slicing> categories, const Scores* numbers,
                const Array<i32>& ranks) {
  const PreparedData& data = design.data;
  const ColumnStats labels = data.backend().column_stats(data.labels());
  if (labels.min() == labels.max()) return undefined("the labels do not vary");
  double best = kNaN;
  const auto offer = [&](Codes given) {
    const Codes codes = pool_singletons(data, std::move(given));
    if (has_classes(data.task)) {
      best = std::fmax(best, left_out_r2(cells_of_classes(data, codes)));
      return;
    }
    for (const View& targets : {data.labels(), view_of(ranks.data(), data.rows)})
      best = std::fmax(best, left_out_r2(cells_of_targets(data, targets, codes)));
  };
  if (categories) offer({std::move(categories->of_row), categories->size});
  if (numbers != nullptr) {
    const i64 min_bins = std::clamp<i64>(data.total_rows / kMinRowsPerBin, 2, kMinBins);
    offer(quantile_bins(design, *numbers,
                        std::clamp(data.total_rows / kRowsPerBin, min_bins, kMaxFeatureBins)));
    if (std::optional<Codes> values = exact_values(data, *numbers)) offer(std::move(*values));
  }
  return kernels::if_finite(best);
}

struct Separation {
  Value auc;
  double z;
};

/// Computes the feature's AUC in whichever direction is better, and its z-score against chance.
Separation separation_of(const PreparedData& data, const Scores& numbers, const u8* positive) {
  Backend& backend = data.backend();
  const kernels::RocSweep sweep =
      backend.sweep(backend.rank({.items = {.scores = numbers.view, .positive = positive},
                                  .stats = numbers.stats,
                                  .units = {.size = data.count},
                                  .total_units = data.total_rows}),
                    {.segments = {0, 1}});
  const auto tally = kernels::named<kernels::RankingTally>(sweep.tallies[0].fetch(0));
  Value auc = kernels::RocAuc::value(tally);
  auc.number = 0.5 + std::abs(auc.number - 0.5);
  return {auc, (auc.number - 0.5) *
                   std::sqrt(12 * tally.pairs() / (tally.positives + tally.negatives + 1))};
}

void add_result(const char* metric, const std::string& feature, const Value& value,
                Report& report) {
  Result result{{kNoModel, 0, static_cast<i32>(report.quantities.size()), value.number}};
  if (std::isnan(value.number)) result.note = value.reason;
  report.quantities.push_back({.metric = metric, .feature = feature});
  report.results.push_back(std::move(result));
}

}  // namespace

Report find_leaks(const Session& session, const Problem& problem, const Options& options) {
  const Rows& rows = problem.rows;
  if (has_flag_per_class(problem.task) || problem.labels.empty())
    throw InputError("a leak check needs one label column", "check `label`");
  if (problem.features.empty())
    throw InputError("there are no features to check", "pass `features`");
  if (rows.weight || rows.cluster || rows.fold || rows.repeat || !rows.slices.empty() ||
      !problem.models.empty())
    throw InputError("a leak check takes labels, features and counts, and no other column");
  PreparedData data = prepare(session.workspace, problem, options);
  SamplingDesign design(data, data.slicings[0], {.resamples = 0}, false);
  const Array<u8> positive =
      data.classes.size() == 2 ? data.backend().within(data.labels(), 1, 1) : Array<u8>();
  Array<i32> ranks;
  if (!has_classes(data.task))
    ranks = quantile_bins(design, {data.labels(), data.backend().column_stats(data.labels())},
                          kMaxFeatureBins)
                .of_row;

  Report report = empty_report(data);
  report.analysis = Analysis::Leaks;
  report.slices = {{{}, data.total_rows, static_cast<double>(data.total_rows)}};
  for (double done = 0; Feature & feature : data.features) {
    const bool numeric = !feature.categories;
    const Value r2 = explained(design, std::move(feature.categories),
                               numeric ? &feature.numbers : nullptr, ranks);
    add_result("feature_r2", feature.name, r2, report);
    std::string evidence = r2.number >= kLeakingR2
                               ? cat("explains ", rounded(100 * r2.number, 3), "% of the label")
                               : "";
    if (positive.data() != nullptr && numeric) {
      const auto [auc, z] = separation_of(data, feature.numbers, positive.data());
      add_result("feature_auc", feature.name, auc, report);
      if (auc.number >= kLeakingAuc && z >= kMinZ)
        evidence = "has an AUC of " + rounded(auc.number);
    }
    if (!evidence.empty()) {
      report.findings.push_back({"leaking_feature",
                                 cat(quote(feature.name), " alone ", evidence,
                                     "; check that it is known before the label is"),
                                 kNoModel, 0, feature.name});
    }
    session.advance(++done / static_cast<double>(data.features.size()));
  }
  if (report.findings.empty())
    report.findings.push_back(
        {"no_leaking_feature", "no feature alone predicts the label almost perfectly"});
  report.findings.push_back(
      {"rule", cat("a feature is flagged if its leave-one-out r2 is at least ", kLeakingR2,
                   ", or its AUC at least ", kLeakingAuc)});
  return report;
}

}  // namespace bulkmetrics::host
