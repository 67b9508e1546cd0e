// Reads a formula. It has two levels: the terms of a row, which stand within `sum` and its kin, and
// the arithmetic on what those give. docs/formulas.md has the grammar.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base.hpp"
#include "kernels/common/program.hpp"

namespace bulkmetrics::host {

constexpr i64 kMaxFormulaLength = 4096;
constexpr i64 kMaxFormulaLevels = 64;
constexpr i64 kMaxFormulaSums = 64;

/// `rows` is the sum of this term, and a mean divides by it.
constexpr std::string_view kTermOfRows = "1";
/// The whole text of a metric that the caller's function computes.
constexpr std::string_view kFunctionText = "function()";

enum class OperandKind : u8 { Column, Metric, Sum, Quantile, GroupMean, Function };

struct Operand {
  OperandKind kind;
  std::string text;  // The name, or what stands between the brackets.
  double share = 0;  // Of a quantile.
  bool is_quoted = false;
  std::size_t place = 0;
};

struct Expression {
  kernels::Program program;
  std::vector<Operand> operands;  // They are the program's inputs.
  std::vector<Operand> names;     // The columns and metrics of all levels.
};

/// Both throw an `InputError` that points at the first mistake.
Expression parse_formula(std::string_view text);
Expression parse_term(std::string_view text);

}  // namespace bulkmetrics::host
