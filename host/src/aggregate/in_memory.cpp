#include "aggregate/aggregator.hpp"

#include <stdexcept>

#include "aggregate/outcomes.hpp"
#include "aggregate/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

/// With this many classes, placing each score among the positives is faster than sorting them all.
constexpr i64 kManyClasses = 8;
/// Wide enough for probabilities stored in 16 bits or written with two decimals.
constexpr double kRowSumSlack = 0.03;

i32 place_of(const SamplingDesign& design, const ModelData& model) {
  return static_cast<i32>(&model - design.data.models.data());
}

Cells matrix_cells(SamplingDesign& design, ModelData& model) {
  Cells cells = design.cells(design.data.stored_labels, std::ssize(design.data.classes));
  cells.inner = design.data.stored_predictions(model);
  cells.inner_cells = cells.outer_cells;
  return cells;
}

/// The queries that are one sum of terms over one grouping.
class TermSums final : public RowSums {
 public:
  TermSums(SamplingDesign& design, ModelData& model, const SumQuery& query)
      : design_(design),
        data_(design.data),
        backend_(data_.backend()),
        own_(data_.workspace.fresh()) {
    const Terms errors{
        .kind = TermKind::Errors, .a = model.predictions.view, .b = data_.stored_labels.view};
    switch (query.kind) {
      case SumKind::Matrix:
        grouping_ = backend_.group(matrix_cells(design, model));
        break;
      case SumKind::AllRight:
        terms_.a = keep(backend_.rows_equal(data_.labels(), data_.predictions(model)));
        break;
      case SumKind::TopK:
        terms_.a = keep(backend_.top_k_credit(model.scores->view, data_.label(), query.size));
        break;
      case SumKind::FlagLosses:
        terms_ = {.kind = TermKind::Probability,
                  .a = model.scores->view,
                  .label = data_.positive(),
                  .logits = data_.logits,
                  .columns = data_.columns()};
        break;
      case SumKind::ClassLosses:
        take_class_losses(model);
        break;
      case SumKind::Calibration:
        take_calibration(model, query.size);
        break;
      case SumKind::Errors:
        terms_ = errors;
        break;
      case SumKind::Spread:
        terms_ = errors;
        terms_.kind = TermKind::Spread;
        terms_.centres = own_.keep(Array<double>(backend_.memory(), query.numbers));
        break;
      case SumKind::Outcomes:
        throw std::logic_error("outcomes are not one sum of terms");
      case SumKind::ValuesByPrediction:
      case SumKind::ErrorsByPrediction:
      case SumKind::ValuesByResidual: {
        terms_ = errors;
        if (query.kind != SumKind::ErrorsByPrediction) terms_.kind = TermKind::Values;
        const bool residuals = query.kind == SumKind::ValuesByResidual;
        group_by(backend_.even_bins(residuals ? errors.b : errors.a, residuals ? errors.a : View{},
                                    query.numbers[0], query.numbers[1], query.size),
                 query.size);
      }
    }
  }

  Tallies tally(Range slices, const Resampling& resampling) override {
    const Grouping& grouping = grouping_   ? *grouping_
                               : by_label_ ? design_.by_slice_and_label()
                                           : design_.by_slice();
    Tallies table = sum_slices(design_, grouping, slices, terms_, design_.units(), resampling);
    table.unnormalised_rows = unnormalised_rows_;
    return table;
  }

 private:
  template <class T>
  View keep(Array<T> values) {
    return view_of(own_.keep(std::move(values)), data_.rows);
  }

  void group_by(const Array<i32>& bin_of_row, i32 bins) {
    grouping_ = backend_.group(design_.cells(view_of(bin_of_row.data(), data_.rows), bins));
  }

  void take_class_losses(ModelData& model) {
    kernels::ClassLosses losses =
        backend_.class_losses(data_.comparable_scores(model).view, data_.logits, data_.label());
    const View totals = view_of(losses.total_probability.data(), data_.rows);
    unnormalised_rows_ = backend_.reject({totals, {1 - kRowSumSlack, 1 + kRowSumSlack}}).count;
    terms_ = {.a = keep(std::move(losses.log_loss)), .b = keep(std::move(losses.brier))};
    by_label_ = true;
  }

  void take_calibration(ModelData& model, i32 bins) {
    terms_ = {.kind = TermKind::Calibration,
              .a = data_.comparable_scores(model).view,
              .label = data_.positive(),
              .logits = data_.logits};
    if (data_.task == Task::Multiclass) {
      kernels::TopClass top = backend_.top_class(terms_.a, data_.logits);
      const View predicted = view_of(top.predicted.data(), data_.rows);
      terms_ = {.kind = TermKind::Calibration,
                .a = keep(std::move(top.probability)),
                .label = own_.keep(backend_.rows_equal(data_.labels(), predicted))};
    }
    group_by(backend_.probability_bins(terms_.a, terms_.logits, bins), bins);
  }

  SamplingDesign& design_;
  const PreparedData& data_;
  Backend& backend_;
  Workspace own_;
  Terms terms_;
  std::optional<Grouping> grouping_;
  bool by_label_ = false;
  i64 unnormalised_rows_ = 0;
};

class ValueSums final : public RowSums {
 public:
  ValueSums(SamplingDesign& design, const View& values) : design_(design), values_(values) {}

  Tallies tally(Range slices, const Resampling& resampling) override {
    return sum_slices(design_, design_.by_slice(), slices, {.a = values_}, design_.units(),
                      resampling);
  }

 private:
  SamplingDesign& design_;
  View values_;
};

class SumsElsewhere final : public RowSums {
 public:
  SumsElsewhere(const SamplingDesign& design, i32 model, SumQuery query)
      : design_(design), model_(model), query_(std::move(query)) {}

  Tallies tally(Range slices, const Resampling& resampling) override {
    return upload(design_.data.backend(),
                  design_.data.elsewhere->sum(design_, model_, query_, slices, resampling));
  }

 private:
  const SamplingDesign& design_;
  i32 model_;
  SumQuery query_;
};

/// The whole data and the first slicing share one sort where they can. The model holds it from the
/// ranking of the one until that of the other.
std::shared_ptr<kernels::TaggedKeys> shared_sort(const SamplingDesign& design, ModelData& model,
                                                 kernels::RankRequest request) {
  const std::vector<Slicing>& slicings = design.data.slicings;
  if (slicings.size() < 2 || !request.can_be_presorted()) return nullptr;
  const Slicing& first = slicings[1];
  if (&design.slicing == &first) return std::move(model.sorted);
  if (!design.slicing.is_whole() || first.size > kernels::kByteValues) return nullptr;
  request.items.slice = first.of_row.data();
  if (!model.sorted) {
    model.sorted =
        std::make_shared<kernels::TaggedKeys>(design.data.backend().sort_with_slices(request));
  }
  return model.sorted;
}

class RankedHere final : public RankedScores {
 public:
  RankedHere(SamplingDesign& design, ModelData& model, Layout layout, RankingUse use)
      : backend_(design.data.backend()) {
    const PreparedData& data = design.data;
    kernels::RankRequest request = rank_request(design, model, layout);
    request.keep_scores = use == RankingUse::Curves;
    const bool place = use == RankingUse::Metrics && data.task == Task::Multiclass &&
                       data.columns() >= kManyClasses && data.rows < kernels::kPlacedRows &&
                       layout != Layout::Pairs && !request.keyed &&
                       request.weights.view.data == nullptr;
    const auto sorted = use == RankingUse::Metrics ? shared_sort(design, model, request) : nullptr;
    request.presorted = sorted.get();
    ranking_ = place ? backend_.place(request) : backend_.rank(request);
  }

  kernels::RocSweep sweep(const kernels::SweepRequest& request) override {
    return backend_.sweep(ranking_, request);
  }

  kernels::Curves curves(i64 max_points) override {
    return backend_.curves(ranking_, {max_points});
  }

 private:
  Backend& backend_;
  kernels::Ranking ranking_;
};

}  // namespace

Tallies upload(Backend& backend, const SumTable& table) {
  return {{backend.memory(), table.sums}, table.width, table.resamples, table.unnormalised_rows};
}

Tallies sum_slices(const SamplingDesign& design, const Grouping& grouping, Range slices,
                   const Terms& terms, const Units& units, const Resampling& resampling) {
  const i64 cells = grouping.offsets.segments() / design.slicing.size;
  return {design.data.backend().sum(grouping, slices.times(cells), terms, units, resampling),
          cells * terms.columns, resampling.resamples};
}

SumQuery spread_about_means(const SumTable& observed_errors) {
  SumQuery query{SumKind::Spread};
  for (const Sums& sums : observed_errors.sums)
    query.numbers.push_back(sums.of[0] > 0 ? sums.of[3] / sums.of[0] : 0);
  return query;
}

std::unique_ptr<RowSums> sum_rows(SamplingDesign& design, ModelData& model, const SumQuery& query) {
  if (design.data.elsewhere != nullptr)
    return std::make_unique<SumsElsewhere>(design, place_of(design, model), query);
  if (query.kind == SumKind::Outcomes) return sum_outcomes(design, model);
  return std::make_unique<TermSums>(design, model, query);
}

std::unique_ptr<RowSums> sum_values(SamplingDesign& design, const View& values) {
  return std::make_unique<ValueSums>(design, values);
}

std::unique_ptr<RankedScores> rank_rows(SamplingDesign& design, ModelData& model, Layout layout,
                                        RankingUse use) {
  if (Aggregator* elsewhere = design.data.elsewhere)
    return elsewhere->rank(design, place_of(design, model), layout);
  return std::make_unique<RankedHere>(design, model, layout, use);
}

const Array<i64>& confusion_counts(SamplingDesign& design, ModelData& model) {
  Array<i64>& counts = design.matrices[&model];
  if (counts.data() != nullptr) return counts;
  Backend& backend = design.data.backend();
  if (Aggregator* elsewhere = design.data.elsewhere) {
    counts = {backend.memory(), elsewhere->confusion_counts(design, place_of(design, model))};
  } else {
    counts = backend.count(matrix_cells(design, model), design.data.count);
  }
  return counts;
}

std::vector<i64> fetch_counts(const Workspace& workspace, const Array<i64>& counts) {
  Workspace own = workspace.fresh();
  const View wide = view_of(counts.data(), counts.size());
  const View narrow = own.as_type(wide, narrowest_type(0, own.backend().column_stats(wide).max()));
  std::vector<std::byte> bytes(counts.size() * size_of(narrow.type));
  own.backend().memory().download(bytes.data(), narrow.data, std::ssize(bytes));
  std::vector<i64> fetched(counts.size());
  own.cpu().copy(dense(bytes.data(), narrow.type, counts.size()), nullptr,
                 view_of(fetched.data(), counts.size()));
  return fetched;
}

}  // namespace bulkmetrics::host
