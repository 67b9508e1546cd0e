// The tasks, and the columns that each takes.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bulkmetrics/column.hpp"

namespace bulkmetrics {

/// One model's output: scores, predictions or both.
struct Model {
  std::string name{};
  /// Higher is more likely. One column for a binary task, else one for each class.
  Columns scores{};
  /// The predicted class or value; for a multilabel task, 0 or 1 for each class.
  Columns predictions{};
  /// Predicted positive means score >= threshold. By default 0.5 for probabilities, 0 for logits.
  std::optional<double> threshold{};
  /// Models that share a name and differ in this are training runs, and are reported as their mean.
  std::string training_run{};
  /// Named columns for formulas that are this model's own, such as its latency.
  Columns columns{};
};

/// The optional columns that every task accepts.
struct Rows {
  std::optional<Column> weight{};   ///< Importance; a weight is resampled with its row.
  std::optional<Column> count{};    ///< How many identical rows each one stands for.
  std::optional<Column> cluster{};  ///< The unit to resample in place of rows.
  /// Each entry is one column to report by, or several to cross. They need names.
  std::vector<Columns> slices{};
  std::optional<Column> fold{};  ///< The cross-validation fold of each out-of-fold prediction.
  /// The repetition of the cross-validation. With repeats, pooled intervals need `cluster`.
  std::optional<Column> repeat{};
  /// Numbers that put the rows in time order. Runs of neighbouring times are resampled together.
  std::optional<Column> time{};
  Columns columns{};  ///< Named columns of numbers, which formulas read.
};

struct Binary {
  Column labels{};
  std::vector<Model> models{};
  /// Needed unless the labels are true/false, yes/no, 0/1 or -1/1.
  std::optional<std::string> positive{};
  bool logits = false;
  std::optional<Column> group{};  ///< The unit of `group_auc` and `group_mean`.
  Rows rows{};
};

struct Multiclass {
  Column labels{};
  std::vector<Model> models{};
  /// The label of each score column. The default is the columns' names if they are labels, else 0
  /// to K - 1. Without scores, it is every value that occurs in the labels or predictions.
  std::vector<std::string> classes{};
  bool logits = false;
  Rows rows{};
  std::optional<Column> group{};  ///< The unit of `group_mean`.
};

struct Multilabel {
  Columns labels{};  ///< For each class, whether the row has it.
  std::vector<Model> models{};
  std::vector<std::string> classes{};  ///< By default the label columns' names, else 0 to K - 1.
  bool logits = false;
  Rows rows{};
  std::optional<Column> group{};  ///< The unit of `group_mean`.
};

struct Regression {
  Column targets{};
  std::vector<Model> models{};
  Rows rows{};
  std::optional<Column> group{};  ///< The unit of `group_mean`.
};

/// The mean of any value for each row, such as a benchmark's score. A model's `predictions` hold
/// it. With `group`, a second column may be 0 for the samples that a model lacks, and else 1. For
/// formulas alone, a model needs no predictions.
struct Mean {
  std::vector<Model> models{};
  std::optional<Column> group{};  ///< The problem that a row is one sample of. Each counts once.
  Rows rows{};
};

/// Each row is an item of a query. A score of minus infinity marks one that was not retrieved.
struct Retrieval {
  Column grades{};
  std::vector<Model> models{};
  Column queries{};
  Rows rows{};
};

using Input = std::variant<Binary, Multiclass, Multilabel, Regression, Mean, Retrieval>;

}  // namespace bulkmetrics
