// Computes what each row adds to the sums of a formula.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "aggregate/aggregator.hpp"
#include "formulas/parser.hpp"

namespace bulkmetrics::host {

/// What a name in a term stands for. A mean's values are its predictions.
enum class ColumnRole : u8 { Label, Score, Prediction, Named };

/// It is empty if the model has no such column.
std::optional<ColumnRole> role_of(const PreparedData& data, const ModelData& model,
                                  const Operand& column);

/// One model's term.
class RowTerm {
 public:
  RowTerm(const PreparedData& data, ModelData& model, std::string_view text);

  bool is_column() const { return program_.size() == 1 && !inputs_.empty(); }

  kernels::RowProgram program() const { return {program_, inputs_}; }
  /// A term that is just a column is read in place. Any other is computed into `owner`.
  View values(Range rows, Workspace& owner) const;

 private:
  /// Classes that are all numbers stand for themselves, and others for their places.
  View numbers_of_classes(const PreparedData& data, const View& places);

  Workspace own_;
  kernels::Program program_;
  std::vector<View> inputs_;
};

/// Sums one or two terms, which are `SumOfTerm`'s tally.
RowSums sum_terms(SamplingDesign& design, std::vector<RowTerm> terms);

}  // namespace bulkmetrics::host
