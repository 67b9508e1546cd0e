#include "support/same_report.hpp"

#include "support/backends.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

/// A report's numbers and texts, each with the name of its record.
class Contents {
 public:
  Contents(const Report& report, bool intervals) : intervals_(intervals) {
    for (const std::string& name : report.classes) add("class " + name);
    for (const ModelSummary& model : report.models)
      add("model " + model.name, {model.threshold.value_or(kUndefined)});
    for (const Slice& slice : report.slices) {
      add("slice " + testing::PrintToString(slice.key) + slice.fold.value_or(""),
          {static_cast<double>(slice.rows), slice.weight});
    }
    for (const Result& result : report.results) {
      add_estimate(report, result);
      add("beside it", {result.unweighted, result.majority_baseline});
      if (intervals) add("resamples", result.resamples);
    }
    for (const Comparison& comparison : report.comparisons) add_estimate(report, comparison);
    for (const FoldSummary& folds : report.folds) add("folds", {folds.mean, folds.std});
    add_figures(report);
    for (const Warning& warning : report.warnings) {
      if (intervals) add(warning.message);
    }
  }

  std::vector<std::pair<std::string, std::vector<double>>> records;

 private:
  void add(const std::string& name, const std::vector<double>& numbers = {}) {
    records.emplace_back(name, numbers);
  }

  void add_estimate(const Report& report, const Estimate& estimate) {
    add(describe(report, estimate), {estimate.value});
    if (!intervals_) return;
    add("interval of " + describe(report, estimate) + estimate.note,
        {estimate.low, estimate.high, estimate.std_error,
         static_cast<double>(estimate.valid_resamples.value_or(-1)),
         estimate.condensed ? 1.0 : 0.0});
  }

  void add_figures(const Report& report) {
    const auto add_all = [&](const char* name, const auto&... lists) { (add(name, lists), ...); };
    for (const ConfusionMatrix& matrix : report.confusion) add_all("matrix", matrix.cells);
    for (const Curve& curve : report.curves) add_all("curve", curve.threshold, curve.tp, curve.fp);
    for (const Reliability& bins : report.reliability)
      add_all("reliability", bins.predicted, bins.observed, bins.weight);
    for (const Residuals& bins : report.residuals)
      add_all("residuals", bins.mean, bins.edges, bins.weight);
    for (const Band& band : report.bands) {
      add_all("band", band.value);
      if (intervals_) add_all("band's limits", band.low, band.high);
    }
  }

  bool intervals_;
};

}  // namespace

void expect_same(const Report& actual, const Report& expected, bool intervals) {
  const auto found = Contents(actual, intervals).records;
  const auto wanted = Contents(expected, intervals).records;
  for (std::size_t record = 0; record < std::min(found.size(), wanted.size()); ++record) {
    const auto& [name, numbers] = wanted[record];
    ASSERT_EQ(found[record].first, name);
    ASSERT_EQ(found[record].second.size(), numbers.size()) << name;
    for (std::size_t index = 0; index < numbers.size(); ++index)
      ASSERT_TRUE(same(found[record].second[index], numbers[index]))
          << name << ", number " << index;
  }
  ASSERT_EQ(found.size(), wanted.size());
}

}  // namespace bulkmetrics::test
