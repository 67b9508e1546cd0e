// Turns a stored report back into the engine's, so that it can judge gates and write CSV.
#include <map>

#include "binding/bindings.hpp"
#include "core/option_fields.hpp"

namespace bulkmetrics::python {
namespace {

using Text = std::optional<std::string>;

/// A field that is absent counts as None.
template <class T>
std::optional<T> field(nb::handle record, const char* name) {
  return nb::cast<std::optional<T>>(nb::cast<nb::dict>(record).get(name, nb::none()));
}

SliceKey key_of(nb::handle values) {
  SliceKey key;
  for (const auto [column, value] : nb::cast<nb::dict>(values))
    key.emplace_back(nb::cast<std::string>(column), nb::cast<Text>(value));
  return key;
}

host::FieldValue field_value(host::FieldType type, nb::handle value) {
  if (type == host::FieldType::Flag) return nb::cast<bool>(value);
  if (type == host::FieldType::Integer) return nb::cast<std::int64_t>(value);
  if (type == host::FieldType::Number) return nb::cast<double>(value);
  return nb::cast<std::string>(value);
}

class Reader {
 public:
  Report read(const nb::dict& document) {
    const auto& analyses = host::kChoices<Analysis>;
    const auto* analysis = std::ranges::find(analyses, nb::cast<std::string>(document["analysis"]));
    if (analysis == analyses.end()) throw nb::value_error("an unknown analysis");
    report_.analysis = static_cast<Analysis>(analysis - analyses.begin());
    report_.classes = nb::cast<Names>(document["classes"]);
    report_.search_depth = field<std::int64_t>(document["settings"], "depth");
    if (!report_.search_depth)
      report_.min_rows = field<std::int64_t>(document["settings"], "min_rows");
    read_section(document, "models", report_.models, [&](nb::handle each) {
      models_[nb::cast<std::string>(each["name"])] =
          static_cast<std::int32_t>(report_.models.size());
      return ModelSummary{};
    });
    read_section(document, "results", report_.results, [&](nb::handle each) {
      Result result{place_of(each)};
      overall_.emplace(std::pair(result.model, result.quantity), report_.results.size());
      return result;
    });
    read_section(document, "comparisons", report_.comparisons, [&](nb::handle each) {
      Comparison comparison{place_of(each)};
      if (report_.analysis != Analysis::Drift)
        comparison.baseline = models_.at(nb::cast<std::string>(each["baseline"]));
      return comparison;
    });
    read_section(document, "leaderboard", report_.leaderboard, [&](nb::handle each) {
      return LeaderboardEntry{overall_.at({model_of(each), quantity_of(each)})};
    });
    read_section(document, "folds", report_.folds, [&](nb::handle each) {
      return FoldSummary{model_of(each), quantity_of(each)};
    });
    read_section(document, "gaps", report_.gaps, [&](nb::handle each) {
      // A column's name may hold a comma, so the names are taken from a slice where there is one.
      const nb::object highest = each["highest"];
      const nb::list columns(
          nb::handle(highest.is_none() ? each["by"].attr("split")(",") : highest));
      return Gap{model_of(each), quantity_of(each), nb::cast<Names>(columns)};
    });
    read_section(document, "findings", report_.findings,
                 [](nb::handle /*each*/) { return Finding{}; });
    for (const nb::handle each : document["vanished_slices"])
      report_.vanished_slices.push_back(key_of(each));
    report_.found_slices.resize(nb::cast<nb::list>(document["found_slices"]).size());
    return std::move(report_);
  }

 private:
  /// `start` gives a record its indices into other lists. The schema fills in the rest.
  template <class Record, class Start>
  void read_section(const nb::dict& document, const char* name, std::vector<Record>& records,
                    const Start& start) {
    for (const nb::handle each : document[name]) {
      records.push_back(start(each));
      for (const host::Field& own : host::report_field(name).fields) {
        if (!own.set || own.type > host::FieldType::Text) continue;
        const nb::object value = nb::cast<nb::dict>(each).get(own.name, nb::none());
        if (!value.is_none())
          own.set(report_, std::ssize(records) - 1, field_value(own.type, value));
      }
    }
  }

  std::int32_t model_of(nb::handle record) const {
    const Text name = field<std::string>(record, "model");
    return name ? models_.at(*name) : kNoModel;
  }

  std::int32_t quantity_of(nb::handle record) {
    Quantity quantity{nb::cast<std::string>(record["metric"]), field<std::string>(record, "class"),
                      Average::None, field<std::string>(record, "feature")};
    for (const Average average : {Average::Macro, Average::Micro, Average::Weighted}) {
      if (field<std::string>(record, "average") == host::name_of_choice(average))
        quantity.average = average;
    }
    const auto [place, is_new] = quantities_.emplace(
        std::tuple(quantity.metric, quantity.class_, quantity.average, quantity.feature),
        quantities_.size());
    if (is_new) report_.quantities.push_back(std::move(quantity));
    return place->second;
  }

  /// A key can stand for several sets of rows. A record that gives no rows means the latest.
  std::int32_t slice_of(nb::handle record) {
    Slice slice{.key = key_of(record["slice"]), .fold = field<std::string>(record, "fold")};
    slice.is_for_gate = field<bool>(record, "for_gate").has_value();
    const auto rows = field<std::int64_t>(record, "rows");
    slice.weight = field<double>(record, "weight").value_or(0);
    const auto [place, is_new] = slices_.emplace(std::pair(slice.key, slice.fold), 0);
    if (is_new || (rows && (*rows != report_.slices[place->second].rows ||
                            slice.weight != report_.slices[place->second].weight))) {
      place->second = static_cast<std::int32_t>(report_.slices.size());
      report_.slices.emplace_back(std::move(slice)).rows = rows.value_or(0);
    }
    return place->second;
  }

  Estimate place_of(nb::handle record) {
    return {model_of(record), slice_of(record), quantity_of(record)};
  }

  Report report_;
  std::map<std::string, std::int32_t> models_;
  std::map<std::tuple<std::string, Text, Average, Text>, std::int32_t> quantities_;
  std::map<std::pair<SliceKey, Text>, std::int32_t> slices_;
  std::map<std::pair<std::int32_t, std::int32_t>, std::int64_t>
      overall_;  // The whole data comes first.
};

}  // namespace

Report report_of(const nb::dict& document) { return Reader().read(document); }

}  // namespace bulkmetrics::python
