#include "evaluate/serial_errors.hpp"

#include <algorithm>
#include <cmath>

#include "stats/block_length.hpp"

namespace bulkmetrics::host {
namespace {

constexpr i64 kMinRows = 100;
constexpr i64 kModelsToExamine = 2;

/// The first rows of a column, or of a matrix's first column, on the host.
std::vector<double> head_of(const PreparedData& data, CodeView codes, i64 rows) {
  codes.view = column_of(codes.view, 0);
  codes.view.rows = rows;
  const Array<double> numbers(data.backend().memory(), rows);
  data.backend().copy(data.decoded(codes), nullptr, view_of(numbers));
  return numbers.to_host();
}

/// A score for two classes, and otherwise the prediction.
std::vector<double> outputs_of(const PreparedData& data, const ModelData& model, i64 rows) {
  if (!model.predicts && !model.scores)
    return model.columns.empty() ? std::vector<double>(rows)
                                 : head_of(data, model.columns.begin()->second, rows);
  if (!model.has_score_columns()) return head_of(data, model.predictions, rows);
  View scores = model.scores->view;
  scores.rows = rows;
  if (!has_class_numbers(data.task)) return head_of(data, scores, rows);
  const Array<i32> predicted = data.backend().top_class(scores, false).predicted;
  return head_of(data, view_of(predicted), rows);
}

bool has_score(const PreparedData& data, std::size_t model) {
  return data.models[model].scores && !has_class_numbers(data.task);
}

/// In a file that is merely sorted, rows far apart are about as alike as neighbours are.
bool is_plainly_serial(const std::vector<double>& errors) {
  const double near = autocorrelation(errors, 1);
  return near > std::max(0.25, 4 / std::sqrt(errors.size())) &&
         near - autocorrelation(errors, errors.size() / 16) > 0.2;
}

}  // namespace

FirstRows::FirstRows(const Problem& problem, const PreparedData& data) {
  const Rows& given = problem.rows;
  const i64 rows = std::min(data.rows, kRowsToExamine - data.rows_before);
  if (given.cluster || given.time || given.count || problem.group != nullptr ||
      problem.has_training_runs() || rows <= 0)
    return;
  labels_ =
      problem.labels.empty() ? std::vector<double>(rows) : head_of(data, data.stored_labels, rows);
  for (i64 model = 0; model < std::min(std::ssize(data.models), kModelsToExamine); ++model)
    outputs_.push_back(outputs_of(data, data.models[model], rows));
}

void FirstRows::add(const FirstRows& later) {
  labels_.insert(labels_.end(), later.labels_.begin(), later.labels_.end());
  outputs_.resize(std::max(outputs_.size(), later.outputs_.size()));
  for (std::size_t model = 0; const std::vector<double>& outputs : later.outputs_) {
    outputs_[model].insert(outputs_[model].end(), outputs.begin(), outputs.end());
    ++model;
  }
}

/// A number for each row that rises or falls with its error, whatever its label.
std::vector<double> FirstRows::errors_of(const PreparedData& data, std::size_t model) const {
  std::vector<double> errors = outputs_[model];
  const bool is_score = has_score(data, model);
  std::array<double, 2> rows{};
  std::array<double, 2> sums{};
  for (std::size_t row = 0; is_score && row < errors.size(); ++row) {
    ++rows.at(labels_[row] > 0 ? 1 : 0);
    sums.at(labels_[row] > 0 ? 1 : 0) += errors[row];
  }
  for (std::size_t row = 0; row < errors.size(); ++row) {
    const std::size_t label = labels_[row] > 0 ? 1 : 0;
    errors[row] -= is_score ? sums.at(label) / rows.at(label) : labels_[row];
    if (has_classes(data.task) && !is_score) errors[row] = errors[row] != 0 ? 1 : 0;
  }
  return errors;
}

void FirstRows::warn_if_serial(PreparedData& data) const {
  for (std::size_t model = 0; std::ssize(labels_) >= kMinRows && model < outputs_.size(); ++model) {
    const std::vector<double> errors = errors_of(data, model);
    // Errors can follow each other in their sign, or in how bad they are.
    std::vector<double> sizes(errors.size());
    std::ranges::transform(errors, labels_, sizes.begin(), [&](double error, double label) {
      return has_score(data, model) ? (label > 0 ? error : -error) : std::abs(error);
    });
    if (!is_plainly_serial(errors) && !is_plainly_serial(sizes)) continue;
    return data.warnings.push_back(
        {"serial_errors",
         "the errors of neighbouring rows are correlated, so intervals may be far too narrow; "
         "pass `time` if the rows are in time order, or else `cluster`"});
  }
}

}  // namespace bulkmetrics::host
