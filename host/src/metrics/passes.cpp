// Says which evaluator serves each pass over the rows.
#include <stdexcept>

#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

std::unique_ptr<MetricEvaluator> make_evaluator(const Estimand& estimand,
                                                const EvaluatorContext& context) {
  using kernels::Layout;
  switch (estimand.pass()) {
    case Pass::Ranking:
      return make_ranking(context, estimand.pools_classes() ? Layout::Pooled : Layout::PerColumn);
    case Pass::PairRanking:
      return make_ranking(context, Layout::Pairs);
    case Pass::GroupAuc:
    case Pass::GroupMeans:
      return make_group_means(context);
    case Pass::TopK:
    case Pass::AllRight:
      return make_sums(context);
    case Pass::Outcomes:
      return make_confusion(context, context.model);
    case Pass::Losses:
    case Pass::Calibration:
      return make_probability(context);
    case Pass::Regression:
      return make_regression(context);
    case Pass::ErrorQuantiles:
    case Pass::TermQuantiles:
      return make_quantiles(context);
    case Pass::GroupValues:
      return make_group_values(context);
    case Pass::Formula:
      return make_formula(context);
    case Pass::Terms:
      return make_term_sums(context);
    case Pass::Function:
      return make_function(context);
    case Pass::Custom:
      break;
  }
  throw std::logic_error("only its analysis can make this evaluator");
}

}  // namespace bulkmetrics::host
