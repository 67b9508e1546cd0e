// A family runs the kernels for one model in one slicing and turns their tallies into metrics. The
// same code serves the observed data, the bootstrap and the jackknife.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <span>

#include "plan.hpp"
#include "tallier.hpp"

namespace bulkmetrics::host {

struct Value {
  double number = kNaN;
  const char* reason = nullptr;  // Why it is undefined.
  double trials = kNaN;          // For a proportion of rows: out of how many.
  i64 parts = 0;                 // For a mean: of how many classes, pairs or groups,
  i64 defined_parts = 0;         // and how many of them had a value.
};

inline Value undefined(const char* reason) { return {.reason = reason}; }

inline Value ratio(double part, double whole, const char* reason) {
  return whole > 0 ? Value{.number = part / whole} : undefined(reason);
}

inline Value proportion(double part, double whole, const char* reason) {
  Value value = ratio(part, whole, reason);
  value.trials = whole;
  return value;
}

inline Value finite(Value value) {
  return std::isfinite(value.number) || value.reason != nullptr
             ? value
             : undefined("the sums overflow float64");
}

/// Two sums of the same weights in different orders must not pass for a difference.
inline double difference_of(double a, double b) {
  return std::abs(a - b) <= 1e-13 * std::abs(b) ? 0 : a - b;
}

constexpr const char* kNoWeight = "the rows have no weight";
constexpr const char* kNoPositives = "there are no positives";
constexpr const char* kNoNegatives = "there are no negatives";

/// The value of a target in a slice, counted from the first that was tallied, and in a resample.
using Formula = std::function<Value(const Target& target, i64 slice, i64 lane)>;

class Family {
 public:
  Family() = default;
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  virtual ~Family() = default;

  /// Tallies for each slice and resample.
  virtual i64 cells_per_slice() const = 0;
  virtual Formula tally(Range slices, const Resampling& resampling) = 0;
};

/// What a family is made from. `metrics` are the distinct ones that it will be asked for.
struct Context {
  Design& design;
  ModelData& model;
  std::span<const Metric* const> metrics;
};

std::unique_ptr<Family> make_ranking(const Context& context, kernels::Layout layout);
std::unique_ptr<Family> make_group_auc(const Context& context);
std::unique_ptr<Family> make_confusion(const Context& context);
std::unique_ptr<Family> make_row_credit(const Context& context);
std::unique_ptr<Family> make_probability(const Context& context, std::vector<Warning>& warnings);
std::unique_ptr<Family> make_calibration(const Context& context);
std::unique_ptr<Family> make_regression(const Context& context);

/// The place of a target's metric among those of its family.
inline i64 place_of(std::span<const Metric* const> metrics, const Target& target) {
  return std::find(metrics.begin(), metrics.end(), target.metric) - metrics.begin();
}

/// A part's value, and what it weighs in a weighted average.
struct Part {
  Value value;
  double support;
};

/// The macro or weighted mean of the parts that have a value.
template <class PartAt>
Value mean_of(i64 parts, Average average, const PartAt& part_at) {
  double sum = 0;
  double total = 0;
  i64 defined = 0;
  const char* reason = kNoPositives;
  for (i64 index = 0; index < parts; ++index) {
    const Part part = part_at(index);
    if (std::isnan(part.value.number)) {
      reason = part.value.reason;
      continue;
    }
    const double weight = average == Average::Weighted ? part.support : 1;
    sum += weight * part.value.number;
    total += weight;
    ++defined;
  }
  Value mean = ratio(sum, total, reason);
  mean.parts = parts;
  mean.defined_parts = defined;
  return mean;
}

/// A target from one tally for each column: a column's own value, their mean, or that of their sum.
template <class TallyAt, class Use>
Value over_columns(const Target& target, i64 columns, const TallyAt& tally_at, const Use& part_of) {
  if (target.is_of_one_column()) return part_of(tally_at(target.column())).value;
  if (target.average != Average::Micro) {
    return mean_of(columns, target.average, [&](i64 column) { return part_of(tally_at(column)); });
  }
  auto pooled = tally_at(0);
  for (i64 column = 1; column < columns; ++column) pooled = pooled + tally_at(column);
  Value value = part_of(pooled).value;
  value.trials = kNaN;  // The classes of one row are not independent trials.
  return value;
}

}  // namespace bulkmetrics::host
