// Turns a stored report back into the engine's, so that the engine can judge gates on it.
#include <map>

#include "binding/bindings.hpp"
#include "core/problem.hpp"

namespace bulkmetrics::python {
namespace {

using Text = std::optional<std::string>;

/// A field that is absent counts as None.
template <class T>
std::optional<T> field(nb::handle record, const char* name) {
  return nb::cast<std::optional<T>>(nb::cast<nb::dict>(record).get(name, nb::none()));
}

double number(nb::handle record, const char* name) {
  return field<double>(record, name).value_or(kUndefined);
}

SliceKey key_of(nb::handle values) {
  SliceKey key;
  for (const auto [column, value] : nb::cast<nb::dict>(values))
    key.emplace_back(nb::cast<std::string>(column), nb::cast<Text>(value));
  return key;
}

class Reader {
 public:
  Report read(const nb::dict& document) {
    const auto* analysis =
        std::ranges::find(kAnalyses, nb::cast<std::string>(document["analysis"]));
    if (analysis == kAnalyses.end()) throw nb::value_error("an unknown analysis");
    report_.analysis = static_cast<Analysis>(analysis - kAnalyses.begin());
    report_.classes = nb::cast<Names>(document["classes"]);
    report_.is_search = field<std::int64_t>(document["settings"], "depth").has_value();
    if (!report_.is_search)
      report_.min_rows = field<std::int64_t>(document["settings"], "min_rows");
    for (const nb::handle each : document["models"]) {
      models_[nb::cast<std::string>(each["name"])] =
          static_cast<std::int32_t>(report_.models.size());
      report_.models.push_back({nb::cast<std::string>(each["name"])});
    }
    for (const nb::handle each : document["results"]) read_result(each);
    for (const nb::handle each : document["comparisons"]) {
      const std::int32_t baseline = report_.analysis == Analysis::Drift
                                        ? 0
                                        : models_.at(nb::cast<std::string>(each["baseline"]));
      report_.comparisons.push_back(
          {estimate_of(each), number(each, "p_value"), number(each, "p_adjusted"), baseline});
    }
    for (const nb::handle each : document["leaderboard"]) {
      report_.leaderboard.push_back(
          {overall_.at({model_of(each), quantity_of(each)}), nb::cast<std::int64_t>(each["rank"]),
           field<std::int64_t>(each, "rank_low"), field<std::int64_t>(each, "rank_high"),
           number(each, "p_value")});
    }
    for (const nb::handle each : document["folds"])
      report_.folds.push_back({model_of(each), quantity_of(each), number(each, "mean"),
                               number(each, "std"), nb::cast<std::int64_t>(each["count"])});
    for (const nb::handle each : document["gaps"]) read_gap(each);
    for (const nb::handle each : document["findings"])
      report_.findings.push_back(
          {nb::cast<std::string>(each["code"]), nb::cast<std::string>(each["message"])});
    for (const nb::handle each : document["vanished_slices"])
      report_.vanished_slices.push_back(key_of(each));
    report_.found_slices.resize(nb::cast<nb::list>(document["found_slices"]).size());
    return std::move(report_);
  }

 private:
  std::int32_t model_of(nb::handle record) const {
    const Text name = field<std::string>(record, "model");
    return name ? models_.at(*name) : kNoModel;
  }

  std::int32_t quantity_of(nb::handle record) {
    Quantity quantity{nb::cast<std::string>(record["metric"]), field<std::string>(record, "class"),
                      Average::None, field<std::string>(record, "feature")};
    for (const Average average : {Average::Macro, Average::Micro, Average::Weighted}) {
      if (field<std::string>(record, "average") == host::name_of(average))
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
    const auto [place, is_new] = slices_.emplace(std::pair(slice.key, slice.fold), 0);
    if (is_new || (rows && *rows != report_.slices[place->second].rows)) {
      place->second = static_cast<std::int32_t>(report_.slices.size());
      report_.slices.emplace_back(std::move(slice)).rows = rows.value_or(0);
    }
    return place->second;
  }

  Estimate estimate_of(nb::handle record) {
    return {.model = model_of(record),
            .slice = slice_of(record),
            .quantity = quantity_of(record),
            .value = number(record, "value"),
            .low = number(record, "low"),
            .high = number(record, "high"),
            .std_error = number(record, "std_error"),
            .note = field<std::string>(record, "note").value_or("")};
  }

  void read_result(nb::handle record) {
    Result& result =
        report_.results.emplace_back(Result{estimate_of(record), number(record, "unweighted")});
    result.noise = number(record, "noise");
    result.reference = number(record, "reference");
    overall_.emplace(std::pair(result.model, result.quantity), report_.results.size() - 1);
  }

  void read_gap(nb::handle record) {
    // A column's name may hold a comma, so the names are taken from a slice where there is one.
    const nb::object highest = record["highest"];
    const nb::list columns(
        nb::handle(highest.is_none() ? record["by"].attr("split")(",") : highest));
    report_.gaps.push_back({.model = model_of(record),
                            .quantity = quantity_of(record),
                            .by = nb::cast<Names>(columns),
                            .value = number(record, "value"),
                            .low = number(record, "low"),
                            .high = number(record, "high"),
                            .ratio = number(record, "ratio"),
                            .ratio_low = number(record, "ratio_low"),
                            .ratio_high = number(record, "ratio_high"),
                            .note = field<std::string>(record, "note").value_or("")});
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
