#include "metrics.hpp"

#include <array>
#include <cmath>

#include "bulkmetrics/errors.hpp"
#include "text.hpp"

namespace bulkmetrics::host {
namespace {

constexpr unsigned kBinary = 1U << static_cast<unsigned>(Task::Binary);
constexpr unsigned kMulticlass = 1U << static_cast<unsigned>(Task::Multiclass);
constexpr unsigned kMultilabel = 1U << static_cast<unsigned>(Task::Multilabel);
constexpr unsigned kRegression = 1U << static_cast<unsigned>(Task::Regression);
constexpr unsigned kClassifiers = kBinary | kMulticlass | kMultilabel;

struct Parameter {
  std::string_view typical;  // Empty if the metric takes none.
  kernels::Accepted accepted;
  const char* meaning;
};

constexpr Parameter kNone{"", {}, ""};

struct Entry {
  std::string_view stem;  // What comes before the parameter.
  MetricKind kind;
  Source source;
  unsigned tasks;
  unsigned traits;
  Parameter parameter = kNone;
};

using enum MetricKind;
using Source::Confusion;
using Source::Probability;
using Source::Ranking;
using Source::Regression;

// clang-format off
const auto kCatalogue = std::to_array<Entry>({
    {"roc_auc", RocAuc, Ranking, kClassifiers, kOfOneClass},
    {"average_precision", AveragePrecision, Ranking, kClassifiers, kOfOneClass | kPrevalence},
    {"partial_auc@", PartialAuc, Ranking, kClassifiers, kOfOneClass,
     {"0.1", {.low = 1e-100, .high = 1}, "a false positive rate above 0 and up to 1"}},
    {"ks", Ks, Ranking, kClassifiers, kOfOneClass | kBiased},
    {"tpr_at_fpr@", TprAtFpr, Ranking, kClassifiers, kOfOneClass,
     {"0.01", {.low = 0, .high = 1}, "a false positive rate from 0 to 1"}},
    {"precision_at_recall@", PrecisionAtRecall, Ranking, kClassifiers, kOfOneClass | kPrevalence,
     {"0.9", {.low = 0, .high = 1}, "a recall from 0 to 1"}},
    {"group_auc", GroupAuc, Ranking, kBinary, 0},
    {"roc_auc_ovo", RocAucOvo, Ranking, kMulticlass, 0},
    {"top_k_accuracy@", TopKAccuracy, Ranking, kMulticlass, kPrevalence,
     {"5", {.low = 1, .high = kMostClasses, .whole = true}, "a whole number of classes"}},
    {"tp", Tp, Confusion, kClassifiers, kOfOneClass | kCount | kPrevalence},
    {"fp", Fp, Confusion, kClassifiers, kOfOneClass | kCount | kPrevalence},
    {"fn", Fn, Confusion, kClassifiers, kOfOneClass | kCount | kPrevalence},
    {"tn", Tn, Confusion, kClassifiers, kOfOneClass | kCount | kPrevalence},
    {"accuracy", Accuracy, Confusion, kClassifiers, kProportion | kPrevalence},
    {"balanced_accuracy", BalancedAccuracy, Confusion, kClassifiers, 0},
    {"precision", Precision, Confusion, kClassifiers, kOfOneClass | kProportion | kPrevalence},
    {"recall", Recall, Confusion, kClassifiers, kOfOneClass | kProportion},
    {"specificity", Specificity, Confusion, kClassifiers, kOfOneClass | kProportion},
    {"f", FBeta, Confusion, kClassifiers, kOfOneClass | kPrevalence,
     {"1", {.low = 1e-6, .high = 1e6}, "a beta from 1e-6 to 1e6"}},
    {"mcc", Mcc, Confusion, kClassifiers, kPrevalence},
    {"cohen_kappa", CohenKappa, Confusion, kClassifiers, kPrevalence},
    {"log_loss", LogLoss, Probability, kClassifiers, kLoss | kPrevalence | kUnbounded},
    {"brier", Brier, Probability, kClassifiers, kLoss | kPrevalence},
    {"normalized_entropy", NormalizedEntropy, Probability, kClassifiers, kLoss | kPrevalence | kUnbounded},
    {"ece", Ece, Probability, kBinary | kMulticlass, kLoss | kPrevalence | kBiased},
    {"ece@", Ece, Probability, kBinary | kMulticlass, kLoss | kPrevalence | kBiased,
     {"15", {.low = 1, .high = 1000, .whole = true}, "a whole number of bins up to 1000"}},
    {"mae", Mae, Regression, kRegression, kLoss | kUnbounded},
    {"mse", Mse, Regression, kRegression, kLoss | kUnbounded},
    {"rmse", Rmse, Regression, kRegression, kLoss | kUnbounded},
    {"r2", R2, Regression, kRegression, kUnbounded},
});
// clang-format on

}  // namespace

Metric parse_metric(std::string_view name) {
  for (const Entry& entry : kCatalogue) {
    Metric metric{std::string(name), entry.kind,  entry.source,
                  entry.traits,      entry.tasks, entry.kind == Ece ? kDefaultBins : 0.0};
    const Parameter& parameter = entry.parameter;
    if (parameter.typical.empty()) {
      if (name == entry.stem) return metric;
      continue;
    }
    const bool marked = entry.stem.ends_with('@');
    if (name.starts_with(entry.stem)) {
      metric.parameter = parse_number(name.substr(entry.stem.size()));
      if (parameter.accepted(metric.parameter)) return metric;
      if (!marked && std::isnan(metric.parameter)) continue;
    } else if (!marked || cat(name, "@") != entry.stem) {
      continue;
    }
    throw InputError(cat("metric ", quote(name), " needs ", parameter.meaning),
                     cat("write it like ", entry.stem, parameter.typical));
  }
  std::string known;
  for (const std::string& other : metric_names()) known += other + ", ";
  throw InputError(cat("there is no metric ", quote(name)),
                   cat("`metrics` takes ", known, "or all"));
}

}  // namespace bulkmetrics::host

std::vector<std::string> bulkmetrics::metric_names() {
  std::vector<std::string> names;
  names.reserve(host::kCatalogue.size());
  for (const host::Entry& entry : host::kCatalogue) {
    names.push_back(host::cat(entry.stem, entry.parameter.typical));
  }
  return names;
}
