// The .632 estimate of Efron (1983), and the .632+ estimate of Efron and Tibshirani (1997).
#include <algorithm>
#include <cmath>

#include "bulkmetrics/errors.hpp"
#include "bulkmetrics/report.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics {
namespace {

/// The share of the rows that a resample holds, 1 - 1/e, rounded as in the papers.
constexpr double kInBag = 0.632;

/// The arguments must be losses, for which lower is better.
double point632_plus(double apparent, double out_of_bag, double no_information) {
  const double capped = std::min(out_of_bag, no_information);
  const double overfitting =
      capped > apparent ? (capped - apparent) / (no_information - apparent) : 0;
  return std::lerp(apparent, out_of_bag, kInBag) + (capped - apparent) * (1 - kInBag) * kInBag *
                                                       overfitting /
                                                       (1 - (1 - kInBag) * overfitting);
}

}  // namespace

void add_632_estimates(Report& report, const Report& apparent, const Report& no_information) {
  if (report.folds.empty())
    throw InputError("the .632 estimates need out-of-bag predictions by resample");
  for (const FoldSummary& folds : report.folds) {
    const Quantity& quantity = report.quantities[folds.quantity];
    const host::Metric metric = host::metric_named(quantity.metric, report.task, report.options);
    if (metric.is(host::kNoDirection)) continue;
    const Selection same{.model = report.models[folds.model].name,
                         .class_ = quantity.class_,
                         .average = quantity.average};
    const double fitted = apparent.get(quantity.metric, same).value;
    const double chance = no_information.get(quantity.metric, same).value;
    const double sign = metric.is(host::kLoss) ? 1 : -1;
    report.estimates_632.push_back(
        {folds.model, folds.quantity, fitted, folds.mean, chance,
         std::lerp(fitted, folds.mean, kInBag),
         std::isnan(chance)
             ? kUndefined
             : sign * point632_plus(sign * fitted, sign * folds.mean, sign * chance)});
  }
}

}  // namespace bulkmetrics
