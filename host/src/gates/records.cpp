#include "gates/records.hpp"

#include <algorithm>
#include <set>

#include "bulkmetrics/errors.hpp"
#include "core/option_fields.hpp"
#include "core/suggestion.hpp"
#include "core/task.hpp"
#include "core/text.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {
namespace {

/// The field of this name, which is the value if no other has it.
template <class Of>
double number_in(const Of& record, const std::string& field,
                 std::initializer_list<std::pair<const char*, double>> others) {
  for (const auto& [name, number] : others) {
    if (field == name) return number;
  }
  return field == "low" ? record.low : field == "high" ? record.high : record.value;
}

/// All records of the condition's section, whatever their metric.
std::vector<Record> section_of(const Condition& condition, const Report& report) {
  const std::string& field = condition.field;
  std::vector<Record> records;
  const auto add = [&](const Estimate& each, double number) -> Record& {
    return records.emplace_back(
        Record{each.model, each.quantity, number, &each.note, &report.slices[each.slice]});
  };
  const char* needs = "results";
  switch (condition.section) {
    case Section::Results:
      for (const Result& each : report.results) {
        add(each, number_in(each, field,
                            {{"std_error", each.std_error},
                             {"unweighted", each.unweighted},
                             {"rows", report.slices[each.slice].rows},
                             {"noise", each.noise},
                             {"reference", each.reference}}));
      }
      break;
    case Section::Comparisons:
      needs = "two models, or labels in drift";
      for (const Comparison& each : report.comparisons) {
        add(each, number_in(each, field,
                            {{"std_error", each.std_error},
                             {"p_value", each.p_value},
                             {"p_adjusted", each.p_adjusted},
                             {"relative", each.relative},
                             {"relative_low", each.relative_low},
                             {"relative_high", each.relative_high}}))
            .baseline = each.baseline;
      }
      break;
    case Section::Gaps:
      needs = "an evaluation with gaps";
      for (const Gap& each : report.gaps) {
        const double number = number_in(each, field,
                                        {{"ratio", each.ratio},
                                         {"ratio_low", each.ratio_low},
                                         {"ratio_high", each.ratio_high}});
        records.push_back({.model = each.model,
                           .quantity = each.quantity,
                           .number = number,
                           .note = &each.note,
                           .gap = &each});
      }
      break;
    case Section::Folds:
      needs = "folds";
      for (const FoldSummary& each : report.folds)
        records.push_back({.model = each.model,
                           .quantity = each.quantity,
                           .number = field == "std" ? each.std : each.mean,
                           .folds = each.count});
      break;
  }
  if (records.empty()) throw InputError(cat(quote(condition.text), " needs ", needs));
  return records;
}

/// Narrows a section's records down to those of the condition, one part of its scope at a time.
class Selector {
 public:
  Selector(const Condition& condition, const Report& report, const ShownNames& names)
      : condition_(condition), report_(report), names_(names) {
    // If a slice column is called "model" or the like, the condition means that column.
    std::set<std::string> sliced;
    for (const Slice& slice : report.slices) {
      for (const auto& entry : slice.key) sliced.insert(entry.first);
      if (slice.is_for_gate) for_gates_.insert(columns_of(slice.key));
    }
    for (const ScopePart& part : condition.scope) {
      if (sliced.contains(part.name) || !is_selector(part.name)) columns_.push_back(part.name);
    }
    std::ranges::sort(columns_);
  }

  NamedRecords select() {
    std::vector<Record> records = of_metric();
    if (!selects("baseline")) found_.lacking_models = models_without(records);
    check_point_of_curve(records[0]);
    std::erase_if(records, [&](const Record& each) { return !is_in_slicing(each); });
    narrow(std::move(records), 0);
    keep_leading_quantities();
    if (found_.records.empty() && found_.lacking_slices.empty() && found_.lacking_models.empty())
      fail("finds nothing in the report", "check `slices` and `average`");
    return std::move(found_);
  }

 private:
  [[noreturn]] void fail(const std::string& problem, const std::string& advice = "") const {
    throw InputError(cat(quote(condition_.text), " ", problem), advice);
  }

  bool is_column(const std::string& name) const { return std::ranges::count(columns_, name) > 0; }
  bool selects(const std::string& name) const {
    return std::ranges::count(condition_.scope, name, &ScopePart::name) > 0 && !is_column(name);
  }
  /// Whether the scope leaves this value of a column or a selector in.
  bool allows(const std::string& name, const std::string& value) const {
    const auto part = std::ranges::find(condition_.scope, name, &ScopePart::name);
    return part == condition_.scope.end() || std::ranges::count(part->values, "*") > 0 ||
           std::ranges::count(part->values, value) > 0;
  }

  std::vector<Record> of_metric() const {
    std::vector<Record> records = section_of(condition_, report_);
    const auto written =
        std::ranges::find(report_.quantities, condition_.written_metric,
                          [](const Quantity& each) { return lowercase(each.metric); });
    std::string wanted =
        condition_.written_metric == lowercase(names_.mean) ? "mean" : condition_.metric;
    if (written != report_.quantities.end()) wanted = written->metric;
    std::set<i32> others;
    std::erase_if(records, [&](const Record& each) {
      const bool is_other = report_.quantities[each.quantity].metric != wanted;
      if (is_other) others.insert(each.quantity);
      return is_other;
    });
    if (!records.empty()) return records;
    Names known;
    for (const i32 quantity : others) known.push_back(report_.quantities[quantity].metric);
    fail(cat("finds no metric ", quote(condition_.metric), "; ",
             suggestion(condition_.metric, known)));
  }

  /// A default metric is computed only for the models that it suits.
  std::vector<i32> models_without(const std::vector<Record>& records) const {
    std::set<i32> present;
    for (const Record& each : records) {
      present.insert(each.model);
      if (report_.analysis != Analysis::Drift) present.insert(each.baseline.value_or(each.model));
    }
    const bool is_of_models = *present.rbegin() != kNoModel && !selects("feature");
    std::vector<i32> lacking;
    for (i32 model = 0; is_of_models && model < std::ssize(report_.models); ++model) {
      if (!present.contains(model) &&
          (!selects("model") || allows("model", report_.models[model].name)))
        lacking.push_back(model);
    }
    return lacking;
  }

  void check_point_of_curve(const Record& first) const {
    const bool is_curve = report_.analysis == Analysis::LearningCurve ||
                          report_.analysis == Analysis::ValidationCurve;
    if (!is_curve || columns_of(first.slice->key) == columns_) return;
    fail("names no point of the curve", cat("write `require` with ", condition_.metric, "[",
                                            first.slice->key[0].first, "=*,split=validation]"));
  }

  bool is_in_slicing(const Record& record) const {
    if (record.gap != nullptr)
      return columns_.empty() ? !for_gates_.contains(columns_of(*record.gap))
                              : columns_of(*record.gap) == columns_;
    if (record.slice == nullptr) return columns_.empty();
    return columns_of(record.slice->key) == columns_ &&
           record.slice->fold.has_value() == selects("fold");
  }

  /// What a record has for a column or a selector. A missing value of a column is the empty text.
  std::optional<std::string> value_of(const Record& record, const std::string& name) const {
    const Quantity& quantity = report_.quantities[record.quantity];
    if (is_column(name)) {
      if (record.gap != nullptr) return "*";
      return std::ranges::find(record.slice->key, name, &SliceKey::value_type::first)
          ->second.value_or("");
    }
    if (name == "class") return quantity.class_;
    if (name == "feature") return quantity.feature;
    if (name == "fold") return record.slice != nullptr ? record.slice->fold : std::nullopt;
    if (name == "model" && record.model != kNoModel) return report_.models[record.model].name;
    if (name == "baseline" && record.baseline) return name_of_baseline(report_, *record.baseline);
    if (name == "average" && quantity.average != Average::None)
      return name_of_choice(quantity.average);
    return std::nullopt;
  }

  /// A class may be named by its label or, if no label is spelt so, by the name that is shown.
  std::string label_of(const std::string& wanted) const {
    if (std::ranges::count(report_.classes, wanted) > 0) return wanted;
    const auto shown =
        std::ranges::find(names_.classes, wanted, [](const auto& each) { return each.second; });
    return shown != names_.classes.end() ? shown->first : wanted;
  }

  /// A name that has several values takes each in turn, and every combination must find something.
  void narrow(std::vector<Record> records, std::size_t depth) {
    if (depth == condition_.scope.size()) {
      for (const Record& each : records) {
        if (each.gap != nullptr) add_vanished(columns_of(*each.gap));
      }
      add_vanished(columns_);
      found_.records.insert(found_.records.end(), records.begin(), records.end());
      return;
    }
    const auto& [name, values] = condition_.scope[depth];
    for (const std::string& given : std::set(values.begin(), values.end())) {
      const std::string wanted = name == "class" && !is_column(name) ? label_of(given) : given;
      std::vector<Record> matching;
      Names known;
      for (const Record& each : records) {
        const std::optional<std::string> value = value_of(each, name);
        if (value && (wanted == "*" || wanted == *value)) matching.push_back(each);
        if (value && matching.empty()) known.push_back(*value);
      }
      if (matching.empty() && !is_known_to_lack(name, wanted))
        fail(cat("finds no ", name, " ", quote(given), "; ", suggestion(given, known)));
      if (!matching.empty()) narrow(std::move(matching), depth + 1);
    }
  }

  bool is_known_to_lack(const std::string& name, const std::string& value) {
    add_vanished(columns_);
    const auto is_it = [&](const auto& entry) {
      return entry.first == name && entry.second.value_or("") == value;
    };
    return std::ranges::any_of(
               found_.lacking_slices,
               [&](const SliceKey& key) { return std::ranges::any_of(key, is_it); }) ||
           (name == "model" && std::ranges::any_of(found_.lacking_models, [&](i32 model) {
              return report_.models[model].name == value;
            }));
  }

  /// A value that vanished from one column is also gone from each cross with that column.
  void add_vanished(Names columns) {
    if (!searched_.insert(columns).second) return;
    if (selects("class")) columns.emplace_back("class");
    if (selects("fold") || condition_.section == Section::Folds) columns.emplace_back("fold");
    std::ranges::sort(columns);
    for (const SliceKey& key : report_.vanished_slices) {
      const bool is_named = std::ranges::all_of(
          key, [&](const auto& entry) { return allows(entry.first, entry.second.value_or("")); });
      if (is_named && std::ranges::includes(columns, columns_of(key)))
        found_.lacking_slices.push_back(key);
    }
  }

  /// Without a class or an average, a condition means a metric's first average. Distances and label
  /// rates have no average, so each class counts.
  void keep_leading_quantities() {
    if (selects("class") || selects("average")) return;
    constexpr std::array kUnaveraged = {"psi", "ks_distance", "wasserstein", "label_rate"};
    if (std::ranges::count(kUnaveraged, condition_.metric) > 0) return;
    std::erase_if(found_.records, [&](const Record& each) {
      return report_.quantities[each.quantity].class_.has_value();
    });
    if (found_.records.empty()) return;
    const Average first = report_.quantities[found_.records[0].quantity].average;
    std::erase_if(found_.records, [&](const Record& each) {
      return report_.quantities[each.quantity].average != first;
    });
  }

  const Condition& condition_;
  const Report& report_;
  const ShownNames& names_;
  Names columns_;
  std::set<Names> searched_;
  std::set<Names> for_gates_;  // A gate that names no columns does not mean those of other gates.
  NamedRecords found_;
};

}  // namespace

NamedRecords records_named(const Condition& condition, const Report& report,
                           const ShownNames& names) {
  return Selector(condition, report, names).select();
}

std::vector<std::string> columns_of(const Gap& gap) {
  Names columns = gap.by;
  std::ranges::sort(columns);
  return columns;
}

std::string name_of_baseline(const Report& report, i32 baseline) {
  return report.analysis == Analysis::Drift ? "reference" : report.models[baseline].name;
}

}  // namespace bulkmetrics::host
