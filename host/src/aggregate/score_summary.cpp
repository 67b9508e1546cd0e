#include "aggregate/score_summary.hpp"

namespace bulkmetrics::host {

std::map<SummaryPart, View> summary_for(SumKind kind, const PreparedData& data, ModelData& model,
                                        Workspace& owner) {
  // Row totals may miss 1 by this much, as probabilities may have only 16 bits or two decimals.
  constexpr double kRowSumSlack = 0.03;
  using enum SummaryPart;
  if (!model.has_score_columns()) return model.summary;
  Backend& backend = data.backend();
  const auto keep = [&](auto values) { return view_of(owner.keep(std::move(values)), data.rows); };
  if (kind == SumKind::TopK) {
    if (!model.summary.contains(TrueClassRank)) {  // It is kept, since it serves every k.
      model.summary[TrueClassRank] =
          view_of(data.workspace.keep(backend.true_class_rank(model.scores->view, data.label())),
                  data.rows, 2);
    }
    return model.summary;
  }
  const View& scores = data.comparable_scores(model).view;
  if (kind == SumKind::Calibration) {
    kernels::TopClass top = backend.top_class(scores, data.logits);
    const View is_right = keep(backend.rows_equal(data.labels(), view_of(top.predicted), nullptr));
    return {{TopProbability, keep(std::move(top.probability))}, {TopIsRight, is_right}};
  }
  kernels::ClassLosses losses = backend.class_losses(scores, data.logits, data.label());
  std::map<SummaryPart, View> parts = {{LogLoss, keep(std::move(losses.log_loss))},
                                       {SquaredError, keep(std::move(losses.brier))}};
  if (!data.logits)
    parts[SumsToOne] =
        keep(backend.within(view_of(losses.total_probability), 1 - kRowSumSlack, 1 + kRowSumSlack));
  return parts;
}

}  // namespace bulkmetrics::host
