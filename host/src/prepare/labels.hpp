// Decides what the labels and predicted classes mean. Classes are matched by name.
#pragma once

#include <span>
#include <vector>

#include "prepare/data.hpp"
#include "prepare/input_summary.hpp"
#include "prepare/validator.hpp"

namespace bulkmetrics::host {

/// The staged columns of the labels, or of one model's predictions; none if it has only scores.
using ClassColumns = std::vector<const CheckedColumn*>;

/// A model's columns for the classes, put in the classes' order if they are named after them.
std::vector<Column> in_class_order(const Problem& problem, const std::vector<Column>& columns);

/// Sets the classes, the labels and the given predictions of a classification task. `whole` is null
/// unless these rows are one block of many.
void encode_classes(const Problem& problem, const Validator& validator, const ClassColumns& labels,
                    std::span<const ClassColumns> predictions, const InputSummary* whole,
                    PreparedData& data);

}  // namespace bulkmetrics::host
