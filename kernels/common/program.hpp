// The arithmetic of a user's formula, as a short list of instructions on a few slots.
#pragma once

#include <array>
#include <cmath>
#include <type_traits>
#include <vector>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

/// They are in the order of how many operands they take. Those from `Not` to `Or` give 0 or 1.
enum class Operation : u8 {
  Number,
  Input,
  Negate,
  Square,
  Exp,
  Log,
  Sqrt,
  Abs,
  Finite,
  Not,
  Less,
  LessOrEqual,
  Equal,
  Unequal,
  And,
  Or,
  Add,
  Subtract,
  Multiply,
  Divide,
  Power,
  Min,
  Max,
  If,
};

BM_INLINE constexpr int operands_of(Operation operation) {
  if (operation <= Operation::Input) return 0;
  if (operation <= Operation::Not) return 1;
  return operation < Operation::If ? 2 : 3;
}

/// A formula that needed more would have thousands of operands.
constexpr int kSlots = 16;

/// The operands lie in the slots from `slot` on, and the result replaces the first of those.
struct Instruction {
  Operation operation = Operation::Number;
  u8 slot = 0;
  std::array<u8, 3> offsets{};  // How far beyond `slot` each operand lies.
  i32 input = 0;
  double number = 0;
};

/// It leaves its result in slot 0.
using Program = std::vector<Instruction>;

/// NaN stands for an undefined number. It spreads through everything but the branch that `If` does
/// not take.
BM_INLINE double operate(Operation operation, double a, double b, double c) {
  // nvcc 13.0 compiles `std::isunordered` to a constant, without a warning.
  const auto unless_undefined = [=](double result) {
    return std::isnan(a) || std::isnan(b) ? kNaN : result;
  };
  const auto flag = [=](bool is_true) { return unless_undefined(is_true ? 1.0 : 0.0); };
  switch (operation) {
    case Operation::Negate:
      return 0 - a;
    case Operation::Square:
      return a * a;
    case Operation::Exp:
      return std::exp(a);
    case Operation::Log:
      return std::log(a);
    case Operation::Sqrt:
      return std::sqrt(a);
    case Operation::Abs:
      return std::abs(a);
    case Operation::Finite:
      return std::abs(a) < kInfinity ? a : kNaN;
    case Operation::Not:
      return flag(a == 0);
    case Operation::Less:
      return flag(a < b);
    case Operation::LessOrEqual:
      return flag(a <= b);
    case Operation::Equal:
      return flag(a == b);
    case Operation::Unequal:
      return flag(a != b);
    case Operation::And:
      return flag(min(std::abs(a), std::abs(b)) != 0);
    case Operation::Or:
      return flag(max(std::abs(a), std::abs(b)) != 0);
    case Operation::Add:
      return a + b;
    case Operation::Subtract:
      return a - b;
    case Operation::Multiply:
      return a * b;
    case Operation::Divide:
      return a / (b == 0 ? kNaN : b);
    case Operation::Power:
      return unless_undefined(std::pow(a, b));
    case Operation::Min:
      return unless_undefined(min(a, b));
    case Operation::Max:
      return unless_undefined(max(a, b));
    case Operation::If:
      return std::isnan(a) ? kNaN : a != 0 ? b : c;
    case Operation::Number:
    case Operation::Input:
      break;
  }
  return kNaN;
}

}  // namespace bulkmetrics::kernels
