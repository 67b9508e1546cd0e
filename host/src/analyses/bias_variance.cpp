// Splits the loss into bias and variance. Runs are passed as models, to reuse their validation.
#include <array>
#include <cstddef>

#include "analyses/analyses.hpp"
#include "core/text.hpp"
#include "evaluate/in_memory.hpp"
#include "kernels/metrics/regression.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::LossParts;

/// These names must be in the order of the fields of `LossParts`.
constexpr std::array<const char*, 4> kParts = {"loss", "bias", "variance", "net_variance"};
static_assert(sizeof(LossParts) == kParts.size() * sizeof(double));

std::unique_ptr<MetricEvaluator> make_means(const EvaluatorContext& context, const View& parts) {
  auto evaluator = std::make_unique<SumEvaluator>(context);
  for (const Metric* metric : context.metrics) {
    const View part = column_of(parts, static_cast<i64>(metric->parameter));
    evaluator->add(sum_values(context.design, part), 1, {metric});
  }
  return evaluator;
}

}  // namespace

Report bias_variance(const Session& session, const Problem& problem, const Options& options) {
  if (has_flag_per_class(problem.task)) throw InputError("bias and variance need one label column");
  if (problem.models.size() < 2) {
    throw InputError("bias and variance need the predictions of at least two training runs",
                     "give `runs` a column for each");
  }
  if (!options.metrics.empty())
    throw InputError("the loss decides the metrics", "leave out `metrics`");
  PreparedData data = prepare(session.workspace, problem, options);
  std::vector<View> runs;
  for (ModelData& run : data.models) {
    if (!data.has_predictions(run)) throw InputError("the scores of a run need a threshold");
    runs.push_back(data.predictions(run));
  }
  const bool classes = has_classes(data.task);
  const Array<LossParts> parts = data.backend().decompose(data.labels(), runs, classes);
  View matrix = view_of(&parts.data()->loss, data.rows, std::ssize(kParts));
  if (!classes) --matrix.columns;  // For squared loss, net variance equals variance.

  CustomMetrics custom{
      {}, [&](const EvaluatorContext& context) { return make_means(context, matrix); }};
  for (i64 part = 0; part < matrix.columns; ++part)
    custom.metrics.push_back(custom_metric(kParts.at(part), kernels::RowMean::info, part,
                                           classes ? kLoss : kLoss | kUnbounded));
  data.models = {{.name = "runs"}};
  const Options plain{.bootstrap = options.bootstrap, .for_gates = options.for_gates};
  Report report = evaluate(session, data, make_plan(data, plain, custom), plain);
  report.analysis = Analysis::BiasVariance;

  const double loss = report.results[0].value;
  const double bias = report.results[1].value;
  const double variance = report.results[matrix.columns - 1].value;
  if (!(loss > 0)) return report;
  const std::string shares =
      cat("over ", runs.size(), " runs, bias is ", rounded(100 * bias / loss, 3), "% of the ",
          classes ? "0-1 loss and net " : "squared loss and ", "variance ",
          rounded(100 * variance / loss, 3), "%; ");
  report.findings.push_back(
      bias >= variance
          ? Finding{"mostly_bias",
                    shares +
                        "bias includes the noise in the labels, and more rows will not lower it"}
          : Finding{"mostly_variance",
                    shares + "more rows, regularisation or averaging models lower variance"});
  return report;
}

}  // namespace bulkmetrics::host
