#include "evaluate/in_memory.hpp"

#include <stdexcept>

#include "aggregate/cell_sums.hpp"
#include "aggregate/group_means.hpp"
#include "aggregate/outcomes.hpp"
#include "aggregate/ranking.hpp"
#include "aggregate/row_terms.hpp"
#include "aggregate/score_summary.hpp"
#include "metrics/formula.hpp"

namespace bulkmetrics::host {
namespace {

/// Answers the queries that need just one sum of per-row terms over one grouping of the rows.
class TermSums {
 public:
  TermSums(SamplingDesign& design, ModelData& model, const SumQuery& query)
      : design_(design),
        data_(design.data),
        backend_(data_.backend()),
        own_(data_.workspace.fresh()),
        cells_(design.cells()) {
    const Terms errors{
        .kind = query.terms, .a = model.predictions.view, .b = data_.stored_labels.view};
    switch (query.kind) {
      case SumKind::Matrix:
        cells_ = matrix_cells(design, model);
        break;
      case SumKind::AllRight:
        take_all_right(model);
        break;
      case SumKind::TopK:
        terms_.a = keep(backend_.top_k_credit(
            summary_for(query.kind, data_, model, own_).at(SummaryPart::TrueClassRank),
            query.size));
        break;
      case SumKind::FlagLosses:
        terms_ = {.kind = TermKind::Probability,
                  .a = model.scores->view,
                  .label = data_.positive(),
                  .logits = data_.logits,
                  .columns = data_.columns(),
                  .known = data_.known};
        break;
      case SumKind::RowLosses:
      case SumKind::ClassLosses:
        take_class_losses(model);
        if (query.kind == SumKind::ClassLosses)
          cells_ = design.cells(data_.stored_labels, std::ssize(data_.classes));
        break;
      case SumKind::Calibration:
        take_calibration(model);
        divide_by(backend_.probability_bins(terms_.a, terms_.logits, query.size), query.size);
        break;
      case SumKind::EqualBins:
        take_calibration(model);
        divide_equally(query);
        break;
      case SumKind::Regression:
        terms_ = errors;
        if (query.terms == TermKind::Spread)
          terms_.centres = own_.keep(Array<double>(backend_.memory(), query.numbers));
        break;
      case SumKind::ByPrediction:
      case SumKind::ByResidual: {
        const bool residuals = query.kind == SumKind::ByResidual;
        if (!residuals) terms_ = errors;
        divide_by(backend_.even_bins(residuals ? errors.b : errors.a, residuals ? errors.a : View{},
                                     query.numbers[0], query.numbers[1], query.size),
                  query.size);
        break;
      }
      case SumKind::GroupValues:
        terms_.a = model.group_values.at(query.metric);
        break;
      case SumKind::Outcomes:
        terms_ = {TermKind::Confusion, data_.predictions(model), {}, data_.positive()};
        break;
      case SumKind::GroupAucs:
      case SumKind::Terms:
      case SumKind::GroupMeans:
        throw std::logic_error("these sums have classes of their own");
    }
  }

  Tallies tally(Range slices, const Resampling& resampling) {
    if (!sums_) sums_.emplace(design_, cells_, terms_);
    Tallies table = sums_->tally(slices, resampling);
    table.unnormalised_rows = unnormalised_rows_;
    return table;
  }

  Array<Sums> tally_rows(Range rows) const { return backend_.tally_rows(terms_, rows); }

 private:
  template <class T>
  View keep(Array<T> values) {
    return view_of(own_.keep(std::move(values)), data_.rows);
  }

  template <class T>
  void divide_by(Array<T> bin_of_row, i32 bins) {
    cells_ = design_.cells(keep(std::move(bin_of_row)), bins);
  }

  /// A row is judged by its known labels, and left out if it has none.
  void take_all_right(ModelData& model) {
    terms_.a = keep(backend_.rows_equal(data_.labels(), data_.predictions(model), data_.known));
    if (!data_.is_masked) return;
    const Array<u8> zero = backend_.zeros(1);
    const Array<u8> has_none = backend_.rows_equal(
        view_of(data_.known, data_.rows, data_.columns()), {zero.data(), DataType::UInt8}, nullptr);
    terms_.known = own_.keep(backend_.within(view_of(has_none), 0, 0));
  }

  void take_class_losses(ModelData& model) {
    auto parts = summary_for(SumKind::RowLosses, data_, model, own_);
    if (!data_.logits)
      unnormalised_rows_ = backend_.reject({parts[SummaryPart::SumsToOne], {.low = 1}}).count;
    terms_ = {.a = parts[SummaryPart::LogLoss], .b = parts[SummaryPart::SquaredError]};
  }

  void take_calibration(ModelData& model) {
    if (has_class_numbers(data_.task)) {
      auto parts = summary_for(SumKind::Calibration, data_, model, own_);
      terms_ = {.kind = TermKind::Calibration,
                .a = parts[SummaryPart::TopProbability],
                .label = own_.keep(backend_.within(parts[SummaryPart::TopIsRight], 1, 1))};
    } else {
      terms_ = {.kind = TermKind::Calibration,
                .a = model.scores->view,
                .label = data_.positive(),
                .logits = data_.logits};
    }
  }

  /// The edges of a binary task come with the query. Those of the top class's probability are found
  /// here.
  void divide_equally(SumQuery query) {
    if (has_class_numbers(data_.task)) {
      SamplingDesign plain = design_.without_resamples();
      const kernels::Ranking ranking = rank_numbers(plain, terms_.a, terms_.label);
      query.numbers = equal_weight_edges(
          [&](const auto& request) { return backend_.curves(ranking, request); }, query.size, 1);
    }
    divide_by(
        backend_.at_least(terms_.a, design_.slicing.of_row.data(), query.numbers, query.size - 1),
        query.size);
  }

  SamplingDesign& design_;
  const PreparedData& data_;
  Backend& backend_;
  Workspace own_;
  Cells cells_;
  Terms terms_;
  std::optional<CellSums> sums_;
  i64 unnormalised_rows_ = 0;
};

/// Once groups have replaced the rows, each has its own total of every term.
RowSums sum_formula_terms(SamplingDesign& design, ModelData& model,
                          const std::vector<Metric>& sums) {
  if (design.data.is_reduced()) {
    const Terms totals{.a = model.group_values.at(sums[0].name),
                       .b = model.group_values.at(sums.back().name)};
    return std::bind_front(&CellSums::tally,
                           std::make_shared<CellSums>(design, design.cells(), totals));
  }
  std::vector<RowTerm> terms;
  terms.reserve(sums.size());
  for (const Metric& sum : sums) terms.emplace_back(design.data, model, sum.text);
  return sum_terms(design, std::move(terms));
}

/// Groups that have replaced their rows have their values already, and each has one weight.
RowSums sum_group_means(Aggregator& aggregator, SamplingDesign& design, ModelData& model,
                        const Metric& mean) {
  Backend& backend = design.data.backend();
  if (!design.data.is_reduced()) {
    return sum_over_groups(design, [&](SamplingDesign& by_group) {
      return group_terms(backend, view_of(values_by_slice(aggregator, by_group, model, mean.text)),
                         nullptr);
    });
  }
  const auto groups = std::make_shared<kernels::GroupTerms>(
      group_terms(backend, model.group_values.at(mean.name), design.units({}).weight));
  return [&design, groups](Range slices, const Resampling& resampling) {
    Units units = design.units(resampling);
    units.weight = nullptr;
    return sum_slices(design, design.by_slice(), slices, terms_of(*groups), units, resampling);
  };
}

}  // namespace

RowSums InMemoryAggregator::sum(SamplingDesign& design, ModelData& model, const SumQuery& query) {
  if (query.kind == SumKind::Outcomes) return sum_outcomes(design, model);
  if (query.kind == SumKind::GroupAucs) return sum_group_aucs(design, model);
  if (query.kind == SumKind::Terms)
    return sum_formula_terms(design, model,
                             parse_formula_metric(query.metric, design.data.task).parts);
  if (query.kind == SumKind::GroupMeans)
    return sum_group_means(*this, design, model,
                           parse_formula_metric(query.metric, design.data.task).parts[0]);
  return std::bind_front(&TermSums::tally, std::make_shared<TermSums>(design, model, query));
}

/// A model's metrics, curves and bands come one after another, and share one sort where they can.
std::shared_ptr<RankedScores> InMemoryAggregator::rank(SamplingDesign& design, ModelData& model,
                                                       kernels::Layout layout, RankingUse use,
                                                       Buckets buckets) {
  const PreparedData& data = design.data;
  const bool is_kept = has_figures_ && has_positive_class(data.task) && !design.is_resampled() &&
                       design.slicing.is_whole() &&
                       (use > RankingUse::Metrics || data.models.size() == 1);
  if (!is_kept) return std::make_shared<InMemoryRanking>(design, model, layout, use, buckets);
  if (last_.model != &model || last_.is_weighted != design.is_weighted()) {
    last_ = {};
    last_ = {std::make_shared<InMemoryRanking>(design, model, layout, RankingUse::Curves), &model,
             design.is_weighted()};
  }
  return last_.ranked;
}

Array<i64> InMemoryAggregator::count_confusion(SamplingDesign& design, ModelData& model) {
  return design.data.backend().count(matrix_cells(design, model), design.data.count);
}

RowTallies tally_each_row(SamplingDesign& design, ModelData& model, const SumQuery& query) {
  return std::bind_front(&TermSums::tally_rows, std::make_shared<TermSums>(design, model, query));
}

RowSums sum_values(SamplingDesign& design, const View& values) {
  return [&design, values](Range slices, const Resampling& resampling) {
    return sum_slices(design, design.by_slice(), slices, {.a = values}, design.units(resampling),
                      resampling);
  };
}

}  // namespace bulkmetrics::host
