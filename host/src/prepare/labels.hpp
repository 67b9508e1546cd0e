// Helps each task to decide what its labels and predicted classes mean. Classes are matched by
// name.
#pragma once

#include <algorithm>
#include <map>
#include <set>

#include "bulkmetrics/errors.hpp"
#include "core/label_key.hpp"
#include "core/text.hpp"
#include "prepare/class_names.hpp"
#include "prepare/data.hpp"
#include "prepare/input_summary.hpp"
#include "prepare/validator.hpp"

namespace bulkmetrics::host {

/// The staged columns of the labels, or of one model's predictions; none if it has only scores.
using ClassColumns = std::vector<const CheckedColumn*>;

/// The distinct values of a column in these rows, and their names in all blocks of rows.
struct LabelValues : Distinct {
  Names everywhere;
};

/// A set of labels that treats equivalent spellings as one, and remembers the first spelling seen.
class LabelSet {
 public:
  void add(const std::string& name) { names_.emplace(label_key(name), name); }
  void add(const LabelValues& values) {
    for (const std::string& name : values.everywhere) add(name);
  }

  i64 size() const { return std::ssize(names_); }
  bool contains(const std::string& name) const { return names_.contains(label_key(name)); }

  bool is_within(const Names& names) const {
    std::set<std::string> keys;
    for (const std::string& name : names) keys.insert(label_key(name));
    return std::all_of(names_.begin(), names_.end(),
                       [&](const auto& entry) { return keys.contains(entry.first); });
  }

  std::string spelling(const std::string& name) const {
    return contains(name) ? names_.at(label_key(name)) : name;
  }

  Names sorted() const {
    Names names;
    for (const auto& entry : names_) names.push_back(entry.second);
    std::sort(names.begin(), names.end(), natural_less);
    return names;
  }

 private:
  std::map<std::string, std::string> names_;
};

Names names_of(std::span<const Column> columns);
bool are_distinct(const Names& names);
/// The negative and the positive label, if the labels follow a convention.
std::optional<Names> conventional_classes(const LabelSet& labels);
/// The leading columns' names in the order of the classes. Multiclass columns such as p_1 and p_0
/// are put in rising order, so that they agree with another model's unnamed ones.
Names leading_names(const Problem& problem);
/// A model's columns for the classes, put in the classes' order if they are named after them.
std::vector<Column> in_class_order(const Problem& problem, const std::vector<Column>& columns);

/// The columns that a task encodes into `data`, and the steps that several tasks share.
class LabelEncoder {
 public:
  const Problem& problem;
  const Validator& validator;
  const ClassColumns& labels;
  std::span<const ClassColumns> predictions;  // Each model has an entry.
  const InputSummary* whole;                  // It is null unless these rows are one block of many.
  PreparedData& data;
  Backend& backend = data.backend();

  /// `place` is 0 for the labels, and 1 + the model's index for predictions.
  LabelValues values_of(const CheckedColumn& column, std::size_t place) const;
  /// Each model's predicted classes, which are none if it has only scores.
  std::vector<LabelValues> predicted_values() const;
  /// PyTorch pads tokens with -100, and masks mark their void pixels with 255. Such a label is no
  /// class if it stands apart from the others, unless it is declared or a model predicts 255.
  void refuse_padding(const LabelValues& truth, const std::vector<LabelValues>& predicted) const;
  Names declared_classes(std::optional<i64> columns) const;
  /// Columns that are numbered in order may stand for any classes, but other names must agree.
  Names classes_declared_for(const Names& names) const;
  /// Returns the index of each value in `classes`, and throws if a value is not among them.
  std::vector<i32> codes_of(const CheckedColumn& column, const Distinct& values,
                            const Names& classes, const char* advice) const;
  /// Returns 1 for each label that equals `positive`, and 0 for the others.
  View flags(const CheckedColumn& column, const Distinct& values,
             const std::string& positive) const;
};

/// Encodes labels that are numbers, which stay as they are.
void keep_numbers(const LabelEncoder& encoder);

}  // namespace bulkmetrics::host
