// Runs a program on every row of some columns. A team takes a block of rows through one instruction
// at a time, so the instructions are decoded once for all of those rows, and the CPU's loops
// vectorise.
#pragma once

#include <vector>

#include "kernels/common/program.hpp"
#include "kernels/stages/executor.hpp"

namespace bulkmetrics::kernels {

/// Each member of a team takes `kEach` rows, which lie `kMembers` apart.
template <int kMembers, int kEach>
struct RunProgram {
  const Instruction* instructions;
  i64 length;
  const View* inputs;
  Range rows;
  double* results;

  template <class Team>
  BM_INLINE void operator()(i64 block, Team team) const {
    run(rows.begin + block * kMembers * kEach + team.member());
  }

  BM_INLINE void run(i64 first) const {
    alignas(kMembers == 1 ? 64 : 8) double slots[kSlots * kEach];
    const auto used =
        static_cast<int>(min<i64>(divide_up(max<i64>(rows.end - first, 0), kMembers), kEach));
    for (i64 step = 0; step < length; ++step) {
      const Instruction instruction = instructions[step];
      double* own = slots + instruction.slot * kEach;
      if (instruction.operation == Operation::Input) {
        read(inputs[instruction.input], first, used, own);
      } else if (instruction.operation == Operation::Number) {
        for (int item = 0; item < kEach; ++item) own[item] = instruction.number;
      } else {
        apply<Operation::Negate>(instruction, own);
      }
    }
    for (int item = 0; item < used; ++item)
      results[first - rows.begin + i64{item} * kMembers] = slots[item];
  }

  BM_INLINE static void read(const View& view, i64 first, int used, double* numbers) {
    for (int item = used; item < kEach; ++item) numbers[item] = 0;
    if (view.is_dense() && view.type == DataType::Float32)
      return read_as<float>(view, first, used, numbers);
    if (view.is_dense() && view.type == DataType::Float64)
      return read_as<double>(view, first, used, numbers);
    if (view.is_dense() && view.type == DataType::Int32)
      return read_as<i32>(view, first, used, numbers);
    if (view.is_dense() && view.type == DataType::Int64)
      return read_as<i64>(view, first, used, numbers);
    if (view.is_dense() && (view.type == DataType::UInt8 || view.type == DataType::Bool))
      return read_as<u8>(view, first, used, numbers);
    for (int item = 0; item < used; ++item)
      numbers[item] = view.number(first + i64{item} * kMembers);
  }

  template <class T>
  BM_INLINE static void read_as(const View& view, i64 first, int used, double* numbers) {
    const T* column = static_cast<const T*>(view.data) + first;
    if (used < kEach) {
      for (int item = 0; item < used; ++item)
        numbers[item] = static_cast<double>(column[i64{item} * kMembers]);
      return;
    }
    // A loop of fixed length lets a GPU start all of its loads before it waits for one.
    for (int item = 0; item < kEach; ++item)
      numbers[item] = static_cast<double>(column[i64{item} * kMembers]);
  }

  /// Finds the instruction's operation among those from `kFirst` on, so that its loop has no
  /// switch.
  template <Operation kFirst>
  BM_INLINE static void apply(const Instruction& instruction, double* own) {
    if constexpr (kFirst != Operation::If) {
      if (instruction.operation != kFirst)
        return apply<static_cast<Operation>(static_cast<int>(kFirst) + 1)>(instruction, own);
    }
    constexpr int kOperands = operands_of(kFirst);
    const int of_a = instruction.offsets[0];
    const int of_b = instruction.offsets[1];
    const int of_c = instruction.offsets[2];
    for (int item = 0; item < kEach; ++item) {
      const double first = own[item];
      const double second = kOperands > 1 ? own[kEach + item] : first;
      const double third = kOperands > 2 ? own[2 * kEach + item] : second;
      const auto at = [=](int offset) {
        return offset == 0 ? first : offset == 1 ? second : third;
      };
      own[item] = operate(kFirst, at(of_a), at(of_b), at(of_c));
    }
  }
};

template <class Exec>
Array<double> compute(Exec& exec, const Program& program, const std::vector<View>& inputs,
                      Range rows) {
  constexpr int kMembers = Exec::kHasWarps ? kWarp : 1;
  constexpr int kEach = Exec::kHasWarps ? 4 : 256;
  constexpr i64 kRows = i64{kMembers} * kEach;
  const Array<Instruction> instructions(exec.memory(), program);
  const Array<View> views(exec.memory(), inputs);
  Array<double> results(exec.memory(), rows.size());
  exec.for_each_team(divide_up(rows.size(), kRows),
                     RunProgram<kMembers, kEach>{instructions.data(), instructions.size(),
                                                 views.data(), rows, results.data()},
                     kRows);
  return results;
}

}  // namespace bulkmetrics::kernels
