#include "prepare/input_summary.hpp"

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "prepare/clusters.hpp"

namespace bulkmetrics::host {
namespace {

Survey as_float64(const Survey& survey) {
  require_float64(survey);
  return {{kernels::ordinal_of(survey.min()), kernels::ordinal_of(survey.max()), 0, 1},
          DataType::Float64};
}

void cover(std::optional<Survey>& survey, const std::optional<Survey>& other) {
  if (!other) return;
  if (!survey) {
    survey = other;
  } else if (survey->type == other->type) {
    survey->extent = survey->extent + other->extent;
  } else {
    survey = {as_float64(*survey).extent + as_float64(*other).extent, DataType::Float64};
  }
}

}  // namespace

bool exceeds_float64(const Survey& survey) {
  return !is_floating(survey.type) && (survey.min() <= -0x1p53 || survey.max() >= 0x1p53);
}

void require_float64(const Survey& survey) {
  if (!exceeds_float64(survey)) return;
  throw InputError(
      "a column has integers too large for float64, and elsewhere nulls or another type",
      "convert it to one type");
}

void Outline::add(const Outline& other) {
  rows += other.rows;
  dropped_rows += other.dropped_rows;
  total_rows += other.total_rows;
  if (total_rows > kMostRows) throw InputError("the counts add up to more than 2^53");
  labels.resize(std::max(labels.size(), other.labels.size()));
  for (std::size_t column = 0; column < other.labels.size(); ++column) {
    labels[column].insert(other.labels[column].begin(), other.labels[column].end());
    if (std::ssize(labels[column]) > kMostClasses)
      throw InputError(cat("there are more than ", kMostClasses, " classes"), kNumbersAdvice);
  }
  outputs.resize(std::max(outputs.size(), other.outputs.size()));
  for (std::size_t model = 0; model < other.outputs.size(); ++model)
    cover(outputs[model], other.outputs[model]);
  cover(weights, other.weights);
  class_weights = class_weights + other.class_weights;
  if (clusters.size() <= kFewClusters)
    clusters.insert(other.clusters.begin(), other.clusters.end());
}

}  // namespace bulkmetrics::host
