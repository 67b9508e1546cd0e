// libFuzzer's target: any text gives a program within its limits, or an InputError.
#include <cstdint>
#include <cstdlib>

#include "bulkmetrics/bulkmetrics.hpp"
#include "formulas/parser.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace bulkmetrics;  // NOLINT(google-build-using-namespace)
  const auto check = [](const host::Expression& expression) {
    for (const kernels::Instruction& step : expression.program) {
      const bool reads_too_far = step.operation == kernels::Operation::Input &&
                                 step.input >= std::ssize(expression.operands);
      if (reads_too_far || step.slot + kernels::operands_of(step.operation) > kernels::kSlots)
        std::abort();
    }
  };
  host::Expression formula;
  try {
    formula = host::parse_formula({reinterpret_cast<const char*>(data), size});
  } catch (const InputError&) {
    return 0;
  }
  check(formula);
  // The engine reads each part again, and that must not fail.
  for (const host::Operand& part : formula.operands) {
    if (part.kind == host::OperandKind::GroupMean) check(host::parse_formula(part.text));
    if (part.kind == host::OperandKind::Sum || part.kind == host::OperandKind::Quantile)
      check(host::parse_term(part.text));
  }
  return 0;
}
