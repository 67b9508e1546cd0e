#include "formulas/builder.hpp"

#include <algorithm>
#include <stdexcept>

namespace bulkmetrics::host {

i32 ProgramBuilder::apply(Operation operation, std::vector<i32> operands) {
  const kernels::Instruction& last = nodes_[operands.back()].instruction;
  if (operation == Operation::Power && last.operation == Operation::Number && last.number == 2)
    return add({Operation::Square}, {operands[0]});
  return add({operation}, std::move(operands));
}

/// As Sethi and Ullman showed, the operand that needs the most slots is best computed first.
i32 ProgramBuilder::add(kernels::Instruction instruction, std::vector<i32> operands) {
  Node node{instruction, operands, 1};
  std::ranges::stable_sort(node.operands, std::greater(),
                           [&](i32 each) { return nodes_[each].slots; });
  for (i32 place = 0; place < std::ssize(operands); ++place) {
    node.slots = std::max(node.slots, place + nodes_[node.operands[place]].slots);
    node.instruction.offsets.at(place) =
        static_cast<u8>(std::ranges::find(node.operands, operands[place]) - node.operands.begin());
  }
  nodes_.push_back(std::move(node));
  return static_cast<i32>(nodes_.size() - 1);
}

kernels::Program ProgramBuilder::finish(i32 root) const {
  if (nodes_[root].slots > kernels::kSlots)
    throw std::logic_error("a formula needs too many slots");
  kernels::Program program;
  emit(root, 0, program);
  return program;
}

void ProgramBuilder::emit(i32 node, i32 slot, kernels::Program& program) const {
  for (i32 next = slot; const i32 operand : nodes_[node].operands) emit(operand, next++, program);
  program.emplace_back(nodes_[node].instruction).slot = static_cast<u8>(slot);
}

}  // namespace bulkmetrics::host
