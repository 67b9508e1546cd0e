// Turns a tree of operations into a program that needs few slots.
#pragma once

#include <vector>

#include "core/base.hpp"
#include "kernels/common/program.hpp"

namespace bulkmetrics::host {

using kernels::Operation;

/// Each method that adds a node returns its number, which may be the operand of one later node.
class ProgramBuilder {
 public:
  i32 number(double value) { return add({.number = value}, {}); }
  i32 input(i32 index) { return add({.operation = Operation::Input, .input = index}, {}); }
  i32 apply(Operation operation, std::vector<i32> operands);

  kernels::Program finish(i32 root) const;

 private:
  struct Node {
    kernels::Instruction instruction;
    std::vector<i32> operands;  // In the order in which they are computed.
    i32 slots;
  };

  i32 add(kernels::Instruction instruction, std::vector<i32> operands);
  void emit(i32 node, i32 slot, kernels::Program& program) const;

  std::vector<Node> nodes_;
};

}  // namespace bulkmetrics::host
