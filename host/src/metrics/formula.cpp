#include "metrics/formula.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

const char* reason_for_nan(kernels::Operation operation, double second) {
  using enum kernels::Operation;
  if (operation == Divide && second == 0) return "the formula divides by zero";
  if (operation == Log || operation == Sqrt || operation == Power)
    return "the formula takes the logarithm or a root of a negative number";
  return "the formula has no finite value";
}

class FormulaEvaluator final : public MetricEvaluator {
 public:
  explicit FormulaEvaluator(const EvaluatorContext& context)
      : formula_(*context.metrics[0]), design_(context.design), sizes_(context.sample_sizes) {
    for (const Metric& part : formula_.parts) {
      const Estimand& estimand = parts_.emplace_back(leading_estimand(part, design_.data.task));
      if (!is_fixed(part)) passes_[estimand.pass_key()].metrics.push_back(&part);
    }
    // Collapsed rows are drawn anew for each pass, so parts that may vary together cannot have
    // them.
    const bool only_sums =
        passes_.size() == 1 && std::get<Pass>(passes_.begin()->first) == Pass::Terms;
    if (design_.may_collapse() && !only_sums && formula_.sole_metric() == nullptr)
      joint_.emplace(design_.data, design_.slicing, design_.bootstrap, design_.is_weighted())
          .is_joint = true;
    for (auto& [key, pass] : passes_) {
      const std::span<const Metric* const> metrics =
          std::get<Pass>(key) == Pass::Function ? context.metrics : pass.metrics;
      pass.evaluator =
          make_evaluator(leading_estimand(*pass.metrics[0], design_.data.task),
                         {context.aggregator, joint_ ? *joint_ : design_, sizes_, context.model,
                          metrics, context.workers, context.warnings, context.advance});
    }
  }

  i64 cells_per_slice() const override {
    i64 cells = kernels::divide_up(std::ssize(parts_), kernels::kTerms);
    for (const auto& [key, pass] : passes_) cells += pass.evaluator->cells_per_slice();
    return cells;
  }

  i64 condensed_size(i64 slice) const override {
    i64 size = 0;
    for (const auto& [key, pass] : passes_) size += pass.evaluator->condensed_size(slice);
    return size;
  }

  /// These values, and those of the resamples, can be asked for one of the parts too.
  ObservedValues observe(Range slices) override {
    std::map<const Metric*, ObservedValues> of_part;
    for (auto& [key, pass] : passes_) {
      const auto shared = std::make_shared<ObservedValues>(pass.evaluator->observe(slices));
      for (const Metric* part : pass.metrics)
        of_part[part] = [shared](const Estimand& estimand, i64 slice) {
          return (*shared)(estimand, slice);
        };
    }
    return [this, slices, of_part = std::move(of_part)](const Estimand& estimand, i64 slice) {
      const double weight = weight_of(slices.begin + slice);
      const auto value_of = [&](const Estimand& part) {
        return is_fixed(*part.metric) ? Value{design_.unscale(weight)}
                                      : of_part.at(part.metric)(part, slice);
      };
      if (estimand.metric != &formula_) return value_of(estimand);
      std::vector<Value> values(parts_.size());
      std::ranges::transform(parts_, values.begin(), value_of);
      Value value = compute_on_host(formula_, values);
      if (formula_.statistic.kind == Kind::Proportion) value.trials = weight;
      for (std::size_t part = 0; part < parts_.size(); ++part) {
        const bool is_of_groups =
            parts_[part].pass() == Pass::GroupMeans || parts_[part].pass() == Pass::GroupAuc;
        if (!is_of_groups || (value.parts > 0 && value.defined_parts <= values[part].defined_parts))
          continue;
        value.parts = values[part].parts;
        value.defined_parts = values[part].defined_parts;
      }
      return value;
    };
  }

  Flags can_condense(Range slices, std::span<const Estimand> /*estimands*/) override {
    Flags flags(slices.size(), passes_.empty() ? 0 : 1);
    for (const Estimand& part : parts_) {
      if (is_fixed(*part.metric)) continue;
      std::ranges::transform(flags,
                             passes_[part.pass_key()].evaluator->can_condense(slices, {&part, 1}),
                             flags.begin(), std::bit_and<u8>{});
    }
    return flags;
  }

  ResampledValues resample(Range slices, const Resampling& resampling) override {
    return combine(&MetricEvaluator::resample, slices, resampling);
  }

  ResampledValues resample_condensed(Range slices, const Resampling& resampling) override {
    return combine(&MetricEvaluator::resample_condensed, slices, resampling);
  }

 private:
  struct OnePass {
    std::vector<const Metric*> metrics;
    std::unique_ptr<MetricEvaluator> evaluator;
  };

  /// A resample's sums are given out of the observed weight, so `rows` is the same in each.
  bool is_fixed(const Metric& part) const { return part.is_rows() && !design_.data.is_reduced(); }

  double weight_of(i64 slice) const {
    return design_.is_weighted() ? sizes_.total(slice).weight : sizes_.total(slice).rows;
  }

  ResampledValues combine(ResampledValues (MetricEvaluator::*method)(Range, const Resampling&),
                          Range slices, const Resampling& resampling) {
    std::map<const MetricEvaluator*, ResampledValues> of_pass;
    for (auto& [key, pass] : passes_) {
      Resampling own = resampling;
      if (pass.evaluator->skips_classes())
        own.skipped = repeated(own.skipped, pass.evaluator->cells_per_slice());
      of_pass[pass.evaluator.get()] = (*pass.evaluator.*method)(slices, own);
    }
    return [this, slices, lanes = resampling.resamples,
            of_pass = std::move(of_pass)](std::span<const Estimand> estimands) {
      Backend& backend = design_.data.backend();
      const auto values_of = [&](const Estimand& part) {
        if (!is_fixed(*part.metric))
          return of_pass.at(passes_[part.pass_key()].evaluator.get())({&part, 1});
        std::vector<double> weights;
        for (i64 slice = slices.begin; slice < slices.end; ++slice)
          weights.push_back(design_.unscale(weight_of(slice)));
        const Array<double> of_slice(backend.memory(), weights);
        Array<double> rows(backend.memory(), slices.size() * lanes);
        backend.copy({of_slice.data(), DataType::Float64, slices.size(), lanes, sizeof(double), 0},
                     nullptr, view_of(rows.data(), slices.size(), lanes));
        return rows;
      };
      if (estimands[0].metric != &formula_) return values_of(estimands[0]);
      std::vector<Array<double>> values;
      std::vector<View> inputs;
      inputs.reserve(parts_.size());
      for (const Estimand& part : parts_)
        inputs.push_back(view_of(values.emplace_back(values_of(part))));
      return backend.compute(formula_.arithmetic, inputs, {0, slices.size() * lanes});
    };
  }

  const Metric& formula_;
  SamplingDesign& design_;
  const SampleSizes& sizes_;
  std::optional<SamplingDesign> joint_;
  std::vector<Estimand> parts_;
  std::map<std::tuple<Pass, bool, std::string>, OnePass> passes_;
};

}  // namespace

Value compute_on_host(const Metric& formula, std::span<const Value> parts) {
  std::array<Value, kernels::kSlots> slots;
  for (const kernels::Instruction& step : formula.arithmetic) {
    Value* own = &slots.at(step.slot);
    if (kernels::operands_of(step.operation) == 0) {
      *own = step.operation == kernels::Operation::Input
                 ? Value{parts[step.input].number, parts[step.input].reason}
                 : Value{step.number};
      continue;
    }
    const std::array operands = {own[step.offsets[0]], own[step.offsets[1]], own[step.offsets[2]]};
    *own = {kernels::operate(step.operation, operands[0].number, operands[1].number,
                             operands[2].number),
            reason_for_nan(step.operation, operands[1].number)};
    const Value* cause =
        std::ranges::find_if(operands, [](const Value& each) { return std::isnan(each.number); });
    if (cause != operands.end()) own->reason = cause->reason;
  }
  return slots[0];
}

Array<double> values_by_slice(Aggregator& aggregator, SamplingDesign& design, ModelData& model,
                              const std::string& text) {
  const Metric formula = parse_formula_metric("=" + text, design.data.task);
  const Estimand estimand{&formula};
  const SampleSizes sizes(design);
  kernels::Workers caller(1);
  std::vector<Warning> unheard;
  FormulaEvaluator evaluator(
      {aggregator, design, sizes, model, {&estimand.metric, 1}, caller, unheard});
  const Range slices{0, design.slicing.size};
  evaluator.observe(slices);
  return evaluator.resample(slices, {})({&estimand, 1});
}

std::unique_ptr<MetricEvaluator> make_formula(const EvaluatorContext& context) {
  return std::make_unique<FormulaEvaluator>(context);
}

std::unique_ptr<MetricEvaluator> make_term_sums(const EvaluatorContext& context) {
  std::vector<const Metric*> sums(context.metrics.begin(), context.metrics.end());
  std::ranges::sort(sums, {}, &Metric::parameter);
  auto evaluator = std::make_unique<SumEvaluator>(context);
  for (auto first = sums.begin(); first != sums.end();) {
    const std::vector pair(first, first + std::min<i64>(sums.end() - first, 2));
    evaluator->add(context.sum({.kind = SumKind::Terms,
                                .metric = cat("=", pair[0]->name,
                                              pair.size() > 1 ? "+" + pair[1]->name : "")}),
                   1, pair);
    first += std::ssize(pair);
  }
  return evaluator;
}

}  // namespace bulkmetrics::host
