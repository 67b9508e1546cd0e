// Features that alone predict the label almost perfectly.
#include <algorithm>
#include <cmath>

#include "analyses/analyses.hpp"
#include "analyses/numbers.hpp"
#include "families/ranking.hpp"
#include "text.hpp"

namespace bulkmetrics::host {
namespace {

constexpr double kLeakingR2 = 0.9;
constexpr double kLeakingAuc = 0.99;
/// An AUC must also lie this many standard deviations from chance, which a few rows cannot.
constexpr double kLeastZ = 4;
constexpr i64 kRowsPerBin = 10;
constexpr i64 kMostBins = 1024;

/// The labels of the rows that share a value or a bin.
struct Cell {
  double rows = 0;
  double within = 0;  // Their squared distances from their own mean,
  double about = 0;   // and from that of all rows.
};

/// A class counts as a vector with a 1 in its place.
std::vector<Cell> cells_of_classes(const Data& data, const Codes& codes) {
  Backend& backend = data.backend();
  const Cells by_class{
      .rows = data.rows, .inner = data.labels, .inner_cells = std::ssize(data.classes)};
  std::vector<double> shares;
  double share_squares = 0;
  for (const i64 rows : backend.count(by_class, data.count)) {
    shares.push_back(static_cast<double>(rows) / static_cast<double>(data.total_rows));
    share_squares += shares.back() * shares.back();
  }
  Cells both = by_class;
  both.slice = codes.of_row.data();
  both.slices = codes.size;
  const Cross parts = occupied(backend, both, kMostCodes).value();
  const std::vector<i64> counts = backend.count(
      {.rows = data.rows, .slice = parts.codes.of_row.data(), .slices = parts.codes.size},
      data.count);
  std::vector<Cell> cells(codes.size);
  for (i64 part = 0; part < parts.codes.size; ++part)
    cells[parts.first[part]].rows += static_cast<double>(counts[part]);
  for (i64 part = 0; part < parts.codes.size; ++part) {
    Cell& cell = cells[parts.first[part]];
    const auto rows = static_cast<double>(counts[part]);
    cell.within += rows * (1 - rows / cell.rows);
    cell.about += rows * (1 - 2 * shares[parts.second[part]] + share_squares);
  }
  return cells;
}

std::vector<Cell> cells_of_targets(const Data& data, const Codes& codes) {
  Backend& backend = data.backend();
  const Units units{.size = data.count};
  const Sums all =
      backend.sum(backend.group({.rows = data.rows}), {0, 1}, {.a = data.labels}, units, {})[0];
  const Array<double> centres(backend.memory(),
                              std::vector<double>(codes.size, all.of[1] / all.of[0]));
  const Grouping grouping =
      backend.group({.rows = data.rows, .slice = codes.of_row.data(), .slices = codes.size});
  std::vector<Cell> cells;
  for (const Sums& sums : backend.sum(
           grouping, {0, codes.size},
           {.kind = TermKind::Spread, .b = data.labels, .centres = centres.data()}, units, {})) {
    const auto [rows, unused, deviations, squares] = sums.of;
    cells.push_back(
        {rows, rows > 0 ? std::max(squares - deviations * deviations / rows, 0.0) : 0, squares});
  }
  return cells;
}

/// Each row is predicted by the mean of the other rows in its cell, so an id predicts nothing.
Value left_out_r2(const Data& data, const Codes& codes) {
  double errors = 0;
  double variation = 0;
  for (const Cell& cell : data.task == Task::Regression ? cells_of_targets(data, codes)
                                                        : cells_of_classes(data, codes)) {
    errors += cell.rows > 1 ? cell.within * std::pow(cell.rows / (cell.rows - 1), 2) : cell.about;
    variation += cell.about;
  }
  const Survey labels = data.backend().survey(data.labels);
  if (labels.min() == labels.max()) return undefined("the labels do not vary");
  return finite({1 - errors / variation});
}

Codes quantile_bins(Design& design, const Scores& numbers) {
  Backend& backend = design.data.backend();
  const i64 bins = std::clamp<i64>(design.data.total_rows / kRowsPerBin, 2, kMostBins);
  return {backend.bins_between(numbers.view,
                               bin_edges(backend, distribution_of(design, numbers), bins)),
          bins + 1};
}

struct Separation {
  Value auc;
  double z;
};

/// In whichever direction is better.
Separation separation_of(const Data& data, const Scores& numbers, const u8* positive) {
  Backend& backend = data.backend();
  const kernels::RocSweep sweep =
      backend.sweep(backend.rank({.items = {.scores = numbers.view, .positive = positive},
                                  .survey = numbers.survey,
                                  .units = {.size = data.count},
                                  .total_units = data.total_rows}),
                    {.segments = {0, 1}});
  Value auc = auc_of(sweep, 0);
  auc.number = 0.5 + std::abs(auc.number - 0.5);
  const auto [positives, negatives] = sweep.total(0);
  return {auc,
          (auc.number - 0.5) * std::sqrt(12 * positives * negatives / (positives + negatives + 1))};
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
  if (problem.task == Task::Multilabel || problem.labels.empty())
    throw InputError("a leak check needs one label column", "check `label`");
  if (problem.features.empty())
    throw InputError("there are no features to check", "pass `features`");
  if (rows.weight || rows.cluster || rows.fold || rows.repeat || !rows.slices.empty() ||
      !problem.models.empty())
    throw InputError("a leak check takes labels, features and counts, and no other column");
  Data data = prepare(session.workspace, problem, options.missing);
  Design design(data, data.slicings[0], {.resamples = 0}, false);
  const Array<u8> positive =
      data.classes.size() == 2 ? data.backend().within(data.labels, 1, 1) : Array<u8>();

  Report report = empty_report(data);
  report.analysis = Analysis::Leaks;
  report.slices = {{{}, data.total_rows, static_cast<double>(data.total_rows)}};
  for (double done = 0; Feature & feature : data.features) {
    const Value r2 = left_out_r2(
        data, feature.categories
                  ? Codes{std::move(feature.categories->of_row), feature.categories->size}
                  : quantile_bins(design, feature.numbers));
    add_result("feature_r2", feature.name, r2, report);
    std::string evidence = r2.number >= kLeakingR2
                               ? cat("explains ", rounded(100 * r2.number, 3), "% of the label")
                               : "";
    if (positive.data() != nullptr && !feature.categories) {
      const auto [auc, z] = separation_of(data, feature.numbers, positive.data());
      add_result("feature_auc", feature.name, auc, report);
      if (auc.number >= kLeakingAuc && z >= kLeastZ)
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
