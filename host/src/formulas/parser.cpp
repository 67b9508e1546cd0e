#include "formulas/parser.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/suggestion.hpp"
#include "core/text.hpp"
#include "formulas/builder.hpp"
#include "formulas/scanner.hpp"

namespace bulkmetrics::host {
namespace {

const std::map<std::string, Operation>& formula_functions() {
  static const std::map<std::string, Operation> kFunctions = {
      {"abs", Operation::Abs},  {"exp", Operation::Exp}, {"if", Operation::If},
      {"log", Operation::Log},  {"max", Operation::Max}, {"min", Operation::Min},
      {"sqrt", Operation::Sqrt}};
  return kFunctions;
}

/// Each method reads the operators that bind more tightly than those of the one before it.
class FormulaParser {
 public:
  enum class Level : u8 { Formula, Group, Row };

  FormulaParser(std::string_view text, Level level) : scanner_(text), scope_{level} {}

  Expression parse() && {
    i32 root = either();
    if (!scanner_.is_at_end()) refuse_here("an operator");
    if (scope_.level != Level::Row) root = apply(Operation::Finite, {root});
    return {scope_.builder.finish(root), std::move(scope_.operands), std::move(names_)};
  }

 private:
  struct Scope {
    Level level;
    ProgramBuilder builder{};
    std::vector<Operand> operands{};
  };

  i32 apply(Operation operation, std::vector<i32> operands) {
    return scope_.builder.apply(operation, std::move(operands));
  }

  i32 either() {
    i32 left = both();
    while (scanner_.take_keyword("or")) left = apply(Operation::Or, {left, both()});
    return left;
  }

  i32 both() {
    i32 left = negation();
    while (scanner_.take_keyword("and")) left = apply(Operation::And, {left, negation()});
    return left;
  }

  i32 negation() {
    return scanner_.take_keyword("not") ? apply(Operation::Not, {deeper(&FormulaParser::negation)})
                                        : comparison();
  }

  i32 comparison() {
    using enum Operation;
    const i32 left = terms();
    for (const auto& [sign, operation] : {std::pair{"==", Equal},
                                          {"=", Equal},
                                          {"!=", Unequal},
                                          {"<>", Unequal},
                                          {"<=", LessOrEqual},
                                          {">=", LessOrEqual},
                                          {"<", Less},
                                          {">", Less}}) {
      if (!scanner_.take(sign)) continue;
      const i32 right = terms();
      if (scanner_.is_at("<") || scanner_.is_at(">") || scanner_.is_at("=") || scanner_.is_at("!="))
        scanner_.refuse(scanner_.place(), "a comparison follows another", "join them with and");
      return sign[0] == '>' ? apply(operation, {right, left}) : apply(operation, {left, right});
    }
    return left;
  }

  i32 terms() {
    i32 left = factors();
    for (bool adds = false; (adds = scanner_.take("+")) || scanner_.take("-");)
      left = apply(adds ? Operation::Add : Operation::Subtract, {left, factors()});
    return left;
  }

  i32 factors() {
    i32 left = with_sign();
    for (bool divides = false; (divides = scanner_.take("/")) || scanner_.take("*");)
      left = apply(divides ? Operation::Divide : Operation::Multiply, {left, with_sign()});
    return left;
  }

  i32 with_sign() {
    if (scanner_.take("-")) return apply(Operation::Negate, {deeper(&FormulaParser::with_sign)});
    if (scanner_.take("+")) return deeper(&FormulaParser::with_sign);
    const i32 base = atom();
    if (scanner_.is_at("**"))
      scanner_.refuse(scanner_.place(), "there is no operator **", "write a power with ^");
    return scanner_.take("^") ? apply(Operation::Power, {base, deeper(&FormulaParser::with_sign)})
                              : base;
  }

  i32 atom() {
    const std::size_t place = scanner_.place();
    const bool is_in_row = scope_.level == Level::Row;
    if (const auto number = scanner_.take_number()) return scope_.builder.number(*number);
    if (scanner_.take("(")) {
      const i32 inner = deeper(&FormulaParser::either);
      expect(")");
      return inner;
    }
    if (auto quoted = scanner_.take_quoted()) {
      if (!is_in_row) scanner_.refuse(place, "a column stands outside sum, mean and quantile");
      return named({OperandKind::Column, std::move(*quoted), 0, true, place});
    }
    if (scanner_.is_at("'"))
      scanner_.refuse(place, "a formula has no text", "make a column of numbers with `compute`");
    std::optional<std::string> name = scanner_.take_name(!is_in_row);
    if (!name) refuse_here("a number or a name");
    if (scanner_.take("(")) return call(lowercase(*name), place);
    if (!is_in_row && lowercase(*name) == "rows") return rows();
    return named(
        {is_in_row ? OperandKind::Column : OperandKind::Metric, std::move(*name), 0, false, place});
  }

  i32 call(const std::string& name, std::size_t place) {
    if (name == "sum" || name == "mean" || name == "quantile" || name == "group_mean")
      return aggregate(name, place);
    const auto function = formula_functions().find(name);
    if (function == formula_functions().end()) {
      std::vector<std::string> known = {"sum", "mean", "quantile", "group_mean"};
      for (const auto& each : formula_functions()) known.push_back(each.first);
      scanner_.refuse(place, cat("there is no function ", quote(name)), suggestion(name, known));
    }
    const Operation operation = function->second;
    std::vector<i32> operands = {deeper(&FormulaParser::either)};
    while (std::ssize(operands) < kernels::operands_of(operation)) {
      expect(",");
      operands.push_back(deeper(&FormulaParser::either));
    }
    i32 result = apply(operation, std::move(operands));
    while (kernels::operands_of(operation) == 2 && scanner_.take(","))
      result = apply(operation, {result, deeper(&FormulaParser::either)});
    expect(")");
    return result;
  }

  /// What stands between the brackets is only checked here, and is kept as text.
  i32 aggregate(const std::string& name, std::size_t place) {
    const Level level = name == "group_mean" ? Level::Group : Level::Row;
    if (scope_.level >= level)
      scanner_.refuse(place, cat(name, " stands within ",
                                 scope_.level == Level::Row ? "the term of a row" : "another"));
    const std::size_t start = scanner_.place();
    Scope outer = std::exchange(scope_, {level});
    deeper(&FormulaParser::either);
    scope_ = std::move(outer);
    Operand operand{level == Level::Group ? OperandKind::GroupMean : OperandKind::Sum,
                    scanner_.since(start)};
    if (name == "quantile") {
      expect(",");
      const std::size_t of_share = scanner_.place();
      operand = {OperandKind::Quantile, operand.text, scanner_.take_number().value_or(kNaN)};
      if (!(operand.share <= 1)) scanner_.refuse(of_share, "a quantile needs a number from 0 to 1");
    }
    expect(")");
    sums_.insert(scanner_.since(place));
    if (std::ssize(sums_) > kMaxFormulaSums)
      scanner_.refuse(place, cat("there are more than ", kMaxFormulaSums, " sums"));
    const i32 own = input(std::move(operand));
    return name == "mean" ? apply(Operation::Divide, {own, rows()}) : own;
  }

  i32 rows() { return input({OperandKind::Sum, std::string(kTermOfRows)}); }

  i32 named(Operand operand) {
    names_.push_back(operand);
    return input(std::move(operand));
  }

  /// An operand that occurs again is computed once.
  i32 input(Operand operand) {
    const auto identity = [](const Operand& of) {
      return std::tie(of.kind, of.text, of.share, of.is_quoted);
    };
    std::vector<Operand>& known = scope_.operands;
    const auto index = std::ranges::find(known, identity(operand), identity) - known.begin();
    if (index == std::ssize(known)) known.push_back(std::move(operand));
    return scope_.builder.input(static_cast<i32>(index));
  }

  i32 deeper(i32 (FormulaParser::*read)()) {
    if (++depth_ > kMaxFormulaLevels)
      scanner_.refuse(scanner_.place(), cat("there are more than ", kMaxFormulaLevels, " levels"));
    const i32 node = (this->*read)();
    --depth_;
    return node;
  }

  void expect(std::string_view sign) {
    if (!scanner_.take(sign)) refuse_here(quote(sign));
  }

  [[noreturn]] void refuse_here(const std::string& wanted) const {
    scanner_.refuse(scanner_.place(), wanted + " is expected");
  }

  Scanner scanner_;
  Scope scope_;
  std::vector<Operand> names_;
  std::set<std::string> sums_;
  i64 depth_ = 0;
};

}  // namespace

Expression parse_formula(std::string_view text) {
  if (text == kFunctionText)
    return {{{Operation::Input}, {Operation::Finite}}, {{OperandKind::Function, ""}}, {}};
  return FormulaParser(text, FormulaParser::Level::Formula).parse();
}

Expression parse_term(std::string_view text) {
  return FormulaParser(text, FormulaParser::Level::Row).parse();
}

}  // namespace bulkmetrics::host
