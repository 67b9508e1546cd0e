#include "gates/gate.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "bulkmetrics/errors.hpp"
#include "core/option_fields.hpp"
#include "core/text.hpp"
#include "evaluate/verdict.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {
namespace {

std::string name_of(const Slice& slice) {
  if (slice.fold) return "fold " + *slice.fold;
  return slice.key.empty() ? "all rows" : host::name_of(slice.key);
}

/// That a search found few slices means nothing unless it could have found more.
std::vector<std::string> failures_of_search(const Condition& condition, const Report& report) {
  if (!report.search_depth)
    throw InputError(cat(quote(condition.text), " needs a search for slices"));
  const i64 found = std::ssize(report.found_slices);
  if (!condition.is_met_by(static_cast<double>(found)))
    return {cat("found ", counted(found, "weak slice"))};
  std::vector<std::string> failures;
  for (const Finding& finding : report.findings) {
    if (finding.code == kSearchIncomplete && !condition.is_met_by(kInfinity))
      failures.push_back(finding.message);
  }
  return failures;
}

class Gate {
 public:
  Gate(const Condition& condition, const Report& report, i64 min_rows)
      : condition_(condition), report_(report), min_rows_(min_rows), outcome_{condition.text} {}

  GateOutcome judge(const NamedRecords& named) {
    const auto folds = std::ranges::count_if(
        report_.slices, [](const Slice& each) { return each.fold.has_value(); });
    bool has_judged = false;
    for (const Record& record : named.records) {
      if (record.slice != nullptr && exempts(*record.slice)) continue;
      has_judged = true;
      if (!condition_.is_met_by(record.number)) {
        fail(failure_of(record));
      } else if (condition_.section == Section::Folds && record.folds < folds) {
        fail(cat(subject_of(record), " is undefined in ", counted(folds - record.folds, "fold")));
      }
    }
    if (condition_.section == Section::Gaps) judge_slices_of_gaps(named.records);
    if (!has_judged && !outcome_.exempt.empty()) fail("every slice is too small to judge");
    for (const i32 model : named.lacking_models)
      fail(cat("there is no ", condition_.metric, " of ", report_.models[model].name));
    for (const SliceKey& key : named.lacking_slices)
      fail(cat("no rows are left in ", host::name_of(key)));
    return std::move(outcome_);
  }

 private:
  void fail(std::string_view reason) { outcome_.failures.emplace_back(reason); }

  /// A slice without any row has vanished, and is not merely small.
  bool exempts(const Slice& slice) {
    if (slice.key.empty() || slice.rows == 0 || slice.rows >= min_rows_) return false;
    if (exempt_.insert(slice.key).second) outcome_.exempt.push_back(slice.key);
    return true;
  }

  /// A gap leaves out the slices in which its metric is undefined, and so has not judged them.
  void judge_slices_of_gaps(const std::vector<Record>& records) {
    using Subject =
        std::tuple<i32, std::string, std::optional<std::string>, Average, std::vector<std::string>>;
    std::set<Subject> spanned;
    for (const Record& each : records) {
      const Quantity& quantity = report_.quantities[each.quantity];
      for (const std::string& metric : quantity.metric == "equalized_odds"
                                           ? std::vector<std::string>{"recall", "fpr"}
                                           : std::vector{quantity.metric})
        spanned.emplace(each.model, metric, quantity.class_, quantity.average,
                        columns_of(*each.gap));
    }
    for (const Result& result : report_.results) {
      const Quantity& quantity = report_.quantities[result.quantity];
      const Slice& slice = report_.slices[result.slice];
      if (!spanned.contains({result.model, quantity.metric, quantity.class_, quantity.average,
                             columns_of(slice.key)}))
        continue;
      if (exempts(slice) || !std::isnan(result.value)) continue;
      fail(cat(subject_of({.model = result.model, .quantity = result.quantity, .slice = &slice}),
               " is undefined: ", result.note));
    }
  }

  std::string subject_of(const Record& record) const {
    const Quantity& quantity = report_.quantities[record.quantity];
    std::string subject = quantity.metric;
    if (quantity.class_ || quantity.average != Average::None)
      subject += cat(" (", quantity.class_.value_or(name_of_choice(quantity.average)), ")");
    subject += " of " + quantity.feature.value_or(record.model != kNoModel
                                                      ? report_.models[record.model].name
                                                      : "the data");
    if (record.baseline && report_.analysis != Analysis::Drift && report_.models.size() > 2)
      subject += " minus " + name_of_baseline(report_, *record.baseline);
    if (record.gap == nullptr)
      return cat(subject, " on ", record.slice != nullptr ? name_of(*record.slice) : "all rows");
    std::string by;
    for (const std::string& column : record.gap->by) by += cat(by.empty() ? "" : ",", column);
    return cat("the gap in ", subject, " by ", by);
  }

  std::string failure_of(const Record& record) const {
    if (std::isnan(record.number)) {
      const bool has_reason = record.note != nullptr && !record.note->empty();
      return cat(condition_.field, " is undefined for ", subject_of(record),
                 has_reason ? ": " + *record.note : "");
    }
    std::string shown = rounded(record.number, 6);
    if (condition_.is_met_by(parse_number(shown)))
      shown = shortest(record.number);  // Rounding would hide why it fails.
    return cat(condition_.field, " is ", shown, " for ", subject_of(record));
  }

  const Condition& condition_;
  const Report& report_;
  i64 min_rows_;
  GateOutcome outcome_;
  std::set<SliceKey> exempt_;
};

}  // namespace

GateOutcome judge(const Condition& condition, const Report& report, std::optional<i64> min_rows,
                  const ShownNames& names) {
  if (condition.metric == kFoundSlices)
    return {condition.text, failures_of_search(condition, report)};
  if (condition.section == Section::Gaps && min_rows && min_rows != report.min_rows)
    throw InputError("the gaps were measured already", "pass `min_rows` to evaluate");
  return Gate(condition, report, min_rows.value_or(report.min_rows.value_or(0)))
      .judge(records_named(condition, report, names));
}

}  // namespace bulkmetrics::host

namespace bulkmetrics {

GateOutcome Report::check(std::string_view condition,
                          std::optional<std::int64_t> least_rows) const {
  return host::judge(host::Condition(condition), *this, least_rows, {});
}

}  // namespace bulkmetrics
