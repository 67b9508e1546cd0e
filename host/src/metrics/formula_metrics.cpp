// Makes a metric of a formula, and lists the built-in metrics that are only formulas.
#include <algorithm>

#include "bulkmetrics/errors.hpp"
#include "core/suggestion.hpp"
#include "core/text.hpp"
#include "formulas/parser.hpp"
#include "formulas/scanner.hpp"
#include "kernels/metrics/parts.hpp"
#include "kernels/metrics/regression.hpp"
#include "metrics/formula.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::kEveryTask;
using kernels::MetricInfo;

constexpr MetricInfo kAnyFormula{"", Pass::Formula,      kEveryTask, kNoDirection | kUnbounded,
                                 {}, kernels::kAnyNumber};
constexpr MetricInfo kQuantileOfTerm{"", Pass::TermQuantiles, kEveryTask};
constexpr MetricInfo kFunctionOfRows{"", Pass::Function, kEveryTask & ~kernels::kRanking};

struct BuiltInFormula {
  MetricInfo info;
  std::string_view text;        // A "#" stands for the parameter.
  std::string_view of_share{};  // It replaces the text for a percentage.
};

constexpr std::array kBuiltInFormulas = {
    BuiltInFormula{{"gini", Pass::Formula, kernels::kClassifiers, kOnlyByName, {}, {-1, 1}},
                   "2 * roc_auc - 1"},
    BuiltInFormula{{"perplexity",
                    Pass::Formula,
                    kernels::kClassifiers,
                    kOnlyByName | kLoss | kUnbounded | kPrevalence,
                    {},
                    {1, kInfinity}},
                   "exp(log_loss)"},
    BuiltInFormula{{"smape", Pass::Formula, kernels::kRegression, kOnlyByName | kLoss, {}, {0, 2}},
                   "mean(if(label == prediction, 0, 2 * abs(prediction - label) / (abs(label) + "
                   "abs(prediction))))"},
    BuiltInFormula{{"lift@",
                    Pass::Formula,
                    kernels::kBinary,
                    kOnlyByName | kPrevalence,
                    {},
                    kernels::kNotNegative,
                    kernels::kBudget},
                   "recall@# * max(rows / #, 1)",
                   "100 * recall@#% / #"}};

Metric formula_of_text(Metric metric, std::string_view text, Task task);

Metric part_of_formula(const Operand& operand, Task task) {
  const auto part = [&](std::string name, const MetricInfo& info) {
    return Metric{.name = std::move(name),
                  .info = &info,
                  .traits = info.traits,
                  .parameter = operand.share,
                  .text = operand.text};
  };
  if (operand.kind == OperandKind::Metric) return parse_metric(operand.text, task);
  if (operand.kind == OperandKind::Sum)
    return part(cat("sum(", operand.text, ")"), kernels::SumOfTerm::info);
  if (operand.kind == OperandKind::Quantile)
    return part(cat("quantile(", operand.text, ", ", operand.share, ")"), kQuantileOfTerm);
  if (operand.kind == OperandKind::Function) return part("a function as a metric", kFunctionOfRows);
  Metric mean = part(cat("group_mean(", operand.text, ")"), kernels::MeanOfGroups::info);
  mean.parts = {formula_of_text({"", &kAnyFormula}, operand.text, task)};
  return mean;
}

void check_metrics_in(const Expression& formula, std::string_view text, Task task) {
  for (const Operand& name : formula.names) {
    if (name.kind != OperandKind::Metric) continue;
    try {
      parse_metric(name.text, task);
    } catch (const InputError& error) {
      const bool lacks_parameter = name.text.find('@') != std::string::npos;
      refuse_at(
          text, name.place, error.problem(),
          lacks_parameter
              ? error.advice()
              : "a column stands within sum, mean or quantile, and a built-in metric outside them");
    }
  }
}

/// A formula that reads the classes rests on the rows of the smaller one.
bool reads_classes(const Metric& part) {
  if (part.info->pass == Pass::Terms || part.info->pass == Pass::TermQuantiles)
    return std::ranges::count(parse_term(part.text).operands, "label", &Operand::text) > 0;
  return !part.is_formula() && part.info->pass != Pass::GroupMeans;
}

/// The parameter of a formula with quantiles is the share of the rows beyond the one furthest out.
void choose_statistic(Metric& formula) {
  formula.statistic =
      formula.find(reads_classes) != nullptr ? kernels::kOfBothClasses : Statistic{};
  const bool is_mean_of_groups = formula.arithmetic.size() == 2 && formula.takes(Pass::GroupMeans);
  if (formula.averaged_sum() != nullptr || is_mean_of_groups) formula.statistic.kind = Kind::Mean;
  for (const Metric& part : formula.parts) {
    const bool is_median = part.is<kernels::MedianAbsoluteError>();
    if (part.is(kNoInterval)) formula.traits |= kNoInterval;
    if (part.info != &kQuantileOfTerm && !is_median) continue;
    const double beyond = is_median ? 0.5 : std::min(part.parameter, 1 - part.parameter);
    formula.parameter =
        formula.statistic.kind == Kind::Quantile ? std::min(formula.parameter, beyond) : beyond;
    formula.statistic = {Kind::Quantile};
    formula.traits &= ~kUnbounded;
  }
}

/// Whether the formula grows with the rows, as a sum does and a ratio of sums does not.
bool is_total(const Metric& formula) {
  const auto value_at = [&](double rows) {
    std::vector<Value> parts;
    for (const Metric& part : formula.parts) {
      const double typical = 1 / (1.5 + static_cast<double>(parts.size()));
      parts.push_back({part.is(kCount) ? rows * typical : typical});
    }
    return compute_on_host(formula, parts).number;
  };
  return std::abs(value_at(2e9) - value_at(1e9)) > 1e-3 * std::abs(value_at(1e9));
}

Metric formula_of_text(Metric metric, std::string_view text, Task task) {
  Expression formula = parse_formula(text);
  check_metrics_in(formula, text, task);
  if (formula.operands.empty()) refuse_at(text, 0, "there is no sum, mean, quantile or metric");
  metric.text = text;
  metric.arithmetic = std::move(formula.program);
  for (const Operand& operand : formula.operands)
    metric.parts.push_back(part_of_formula(operand, task));
  // The sums are numbered so that `rows` comes last, as it often needs no tally.
  double sums = 0;
  for (const bool rows : {false, true}) {
    for (Metric& part : metric.parts) {
      if (part.is<kernels::SumOfTerm>() && part.is_rows() == rows) part.parameter = sums++;
    }
  }
  choose_statistic(metric);
  return metric;
}

}  // namespace

const MetricInfo kShareFormula{"", Pass::Formula, kEveryTask, kBinomial, kernels::kShareOfRows};

bool Metric::is_rows() const { return is<kernels::SumOfTerm>() && text == kTermOfRows; }

const Metric* Metric::find(const std::function<bool(const Metric&)>& test) const {
  if (test(*this)) return this;
  for (const Metric& part : parts) {
    if (const Metric* found = part.find(test)) return found;
  }
  return nullptr;
}

const Metric* Metric::averaged_sum() const {
  const bool is_ratio = parts.size() == 2 && arithmetic.size() == 4 &&
                        arithmetic[2].operation == kernels::Operation::Divide;
  return is_ratio && parts[0].is<kernels::SumOfTerm>() && parts[1].is_rows() ? parts.data()
                                                                             : nullptr;
}

const Metric* Metric::sole_metric() const {
  if (!is_formula() || std::ssize(parts) - std::ranges::count_if(parts, &Metric::is_rows) != 1)
    return nullptr;
  const Metric& sole = *std::ranges::find_if_not(parts, &Metric::is_rows);
  return sole.info->pass < Pass::Formula ? &sole : nullptr;
}

Metric parse_formula_metric(std::string_view given, Task task) {
  const std::size_t equals = given.find_first_of("=(");
  if (given[equals] != '=')
    throw InputError("a formula has no name", "write it like `metrics=wer=sum(errors)/sum(words)`");
  std::string_view name = given.substr(0, equals);
  name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
  name = name.substr(0, name.find_last_not_of(' ') + 1);
  const std::string_view text = given.substr(equals + 1);
  const std::string subject = cat("formula ", quote(name));
  if (!name.empty() && characters_in(text) > kMaxFormulaLength)
    throw InputError(cat(subject, " has more than ", kMaxFormulaLength, " characters"),
                     "compute its terms as columns, with `compute`");
  try {
    Metric formula =
        formula_of_text({std::string(name), &kAnyFormula, kAnyFormula.traits}, text, task);
    if (is_total(formula)) formula.traits |= kCount;
    return formula;
  } catch (const InputError& error) {
    throw InputError(cat("in ", subject, ", ", error.problem()), error.advice());
  }
}

std::vector<const MetricInfo*> built_in_formulas() {
  std::vector<const MetricInfo*> all;
  all.reserve(kBuiltInFormulas.size());
  for (const BuiltInFormula& each : kBuiltInFormulas) all.push_back(&each.info);
  return all;
}

Metric with_built_in_formula(Metric metric, Task task) {
  const BuiltInFormula& own = *std::ranges::find(
      kBuiltInFormulas, metric.info, [](const BuiltInFormula& each) { return &each.info; });
  const bool is_share = metric.is_of_share();
  const std::string parameter = metric.name.substr(
      own.info.name.size(), metric.name.size() - own.info.name.size() - (is_share ? 1 : 0));
  std::string text;
  for (const char letter : is_share ? own.of_share : own.text)
    text += letter == '#' ? parameter : std::string(1, letter);
  return formula_of_text(std::move(metric), text, task);
}

}  // namespace bulkmetrics::host
