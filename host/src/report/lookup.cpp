#include "bulkmetrics/report.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/text.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics {
namespace {

/// Records are in the order of their models and quantities, so the first match is the default.
template <class Record>
const Record& find(const Report& report, const std::vector<Record>& records,
                   std::string_view metric, const Selection& selection) {
  // A formula may be named as the alias of a built-in metric is.
  const std::string name = std::ranges::count(report.quantities, metric, &Quantity::metric) > 0
                               ? std::string(metric)
                               : host::main_name(std::string(metric));
  for (const Record& record : records) {
    const Quantity& quantity = report.quantities[record.quantity];
    const SliceKey& key = report.slices[record.slice].key;
    if constexpr (std::is_same_v<Record, Comparison>) {
      if (selection.baseline && *selection.baseline != report.models[record.baseline].name)
        continue;
    }
    if (quantity.metric == name && quantity.class_ == selection.class_ &&
        selection.average.value_or(quantity.average) == quantity.average &&
        quantity.feature == selection.feature &&
        report.slices[record.slice].fold == selection.fold &&
        (!selection.model || record.model == kNoModel ||
         *selection.model == report.models[record.model].name) &&
        std::is_permutation(key.begin(), key.end(), selection.slice.begin(),
                            selection.slice.end())) {
      return record;
    }
  }
  throw std::out_of_range(
      host::cat("the report has no ", host::quote(metric), " for this selection"));
}

}  // namespace

const Result& Report::get(std::string_view metric, const Selection& selection) const {
  return find(*this, results, metric, selection);
}

const Comparison& Report::comparison(std::string_view metric, const Selection& selection) const {
  return find(*this, comparisons, metric, selection);
}

}  // namespace bulkmetrics
