// The catalogue of metrics: their names, where they apply, and how they behave.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base.hpp"
#include "bulkmetrics/report.hpp"

namespace bulkmetrics::host {

enum class MetricKind : u8 {
  RocAuc,
  AveragePrecision,
  PartialAuc,
  Ks,
  TprAtFpr,
  PrecisionAtRecall,
  GroupAuc,
  RocAucOvo,
  TopKAccuracy,
  Tp,
  Fp,
  Fn,
  Tn,
  Accuracy,
  BalancedAccuracy,
  Precision,
  Recall,
  Specificity,
  FBeta,
  Mcc,
  CohenKappa,
  LogLoss,
  Brier,
  NormalizedEntropy,
  Ece,
  Mae,
  Mse,
  Rmse,
  R2,
  Own,  // One of an analysis, not of the catalogue.
};

/// What a metric is computed from.
enum class Source : u8 { Ranking, Confusion, Probability, Regression, Own };

enum Trait : unsigned {
  kLoss = 1,          // Lower is better.
  kCount = 2,         // A number of rows, neither better nor worse.
  kProportion = 4,    // Rows out of rows, so that Wilson's interval applies.
  kPrevalence = 8,    // Changes with the share of positives.
  kBiased = 16,       // Noise alone pushes it up.
  kOfOneClass = 32,   // Has a value for each class of a multiclass task.
  kUnbounded = 64,    // A few rows can carry most of it.
  kPercentile = 128,  // Jumps with the data, so that the jackknife, and with it BCa, fails.
  kNoInterval = 256,
  kNotCompared = 512,  // Its difference between models means nothing.
  kOfLabels = 1024,    // The same for every model.
};

struct Metric {
  std::string name;  // As the caller spelt it.
  MetricKind kind = MetricKind::RocAuc;
  Source source = Source::Ranking;
  unsigned traits = 0;
  unsigned tasks = 0;  // A bit for each task that it applies to.
  double parameter = 0;

  bool is(Trait trait) const { return (traits & trait) != 0; }
  bool applies_to(Task task) const { return (tasks >> static_cast<unsigned>(task) & 1) != 0; }
};

constexpr i32 kDefaultBins = 15;

/// Throws `InputError` for an unknown name or a parameter out of range.
Metric parse_metric(std::string_view name);

}  // namespace bulkmetrics::host
