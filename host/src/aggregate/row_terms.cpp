#include "aggregate/row_terms.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "aggregate/cell_sums.hpp"
#include "aggregate/condense_rule.hpp"
#include "core/text.hpp"
#include "prepare/categories.hpp"

namespace bulkmetrics::host {
namespace {

class FormulaSums {
 public:
  FormulaSums(SamplingDesign& design, std::vector<RowTerm> terms)
      : design_(design), terms_(std::move(terms)), own_(design.data.workspace.fresh()) {}

  Tallies tally(Range slices, const Resampling& resampling) {
    const i64 lanes = resampling.resamples;
    const bool fits_a_table =
        !resampling.is_random() && design_.slicing.size * lanes <= kSlotsInCache;
    if (whole_ || !fits_a_table || std::ranges::all_of(terms_, &RowTerm::is_column)) {
      if (!whole_) whole_.emplace(design_, design_.cells(), all_terms());
      return whole_->tally(slices, resampling);
    }
    std::vector<Sums>& all = tables_[resampling.kind];
    if (all.empty()) {
      std::vector<kernels::RowProgram> programs(terms_.size());
      std::ranges::transform(terms_, programs.begin(), &RowTerm::program);
      all =
          own_.backend()
              .sum_programs(design_.cells(), programs, design_.units(resampling),
                            resampling.kind == DrawKind::Buckets ? resampling.buckets : Buckets{1})
              .to_host();
    }
    return upload(
        own_.backend(),
        {{all.begin() + slices.begin * lanes, all.begin() + slices.end * lanes}, 1, lanes});
  }

 private:
  Terms all_terms() {
    const Range rows{0, design_.data.rows};
    return {.a = terms_[0].values(rows, own_),
            .b = terms_.size() > 1 ? terms_[1].values(rows, own_) : View{}};
  }

  SamplingDesign& design_;
  std::vector<RowTerm> terms_;
  Workspace own_;
  std::optional<CellSums> whole_;
  std::map<DrawKind, std::vector<Sums>> tables_;  // Of all slices, for their later batches.
};

}  // namespace

std::optional<ColumnRole> role_of(const PreparedData& data, const ModelData& model,
                                  const Operand& column) {
  const auto is = [&](const char* word) { return !column.is_quoted && column.text == word; };
  const bool has_one_label = needs_labels(data.task) && !has_flag_per_class(data.task);
  if (is("label") && has_one_label) return ColumnRole::Label;
  if (is("score") && model.scores && !has_score_per_class(data.task)) return ColumnRole::Score;
  if (is("prediction") && has_one_label && data.has_predictions(model))
    return ColumnRole::Prediction;
  if (is("value") && !needs_labels(data.task) && model.predicts) return ColumnRole::Prediction;
  return model.columns.contains(column.text) ? std::optional(ColumnRole::Named) : std::nullopt;
}

RowTerm::RowTerm(const PreparedData& data, ModelData& model, std::string_view text)
    : own_(data.workspace.fresh()) {
  Expression term = parse_term(text);
  program_ = std::move(term.program);
  for (const Operand& column : term.operands) {
    const ColumnRole role = role_of(data, model, column).value();
    if (role == ColumnRole::Named) {
      inputs_.push_back(model.columns.at(column.text));
    } else if (role == ColumnRole::Score) {
      inputs_.push_back(model.scores->view);
    } else {
      const View& outcomes = role == ColumnRole::Label ? data.labels() : data.predictions(model);
      inputs_.push_back(has_class_numbers(data.task) ? numbers_of_classes(data, outcomes)
                                                     : outcomes);
    }
  }
}

View RowTerm::numbers_of_classes(const PreparedData& data, const View& places) {
  std::vector<double> numbers;
  bool are_places = true;
  for (const std::string& name : data.classes) {
    if (std::isnan(numbers.emplace_back(parse_number(name)))) return places;
    are_places = are_places && numbers.back() == static_cast<double>(numbers.size() - 1);
  }
  if (are_places) return places;
  return view_of(own_.keep(look_up(own_.backend(), own_.backend().decode(places), numbers)),
                 places.rows);
}

View RowTerm::values(Range rows, Workspace& owner) const {
  if (is_column()) return rows_of(inputs_[0], rows);
  return view_of(owner.keep(owner.backend().compute(program_, inputs_, rows)), rows.size());
}

RowSums sum_terms(SamplingDesign& design, std::vector<RowTerm> terms) {
  return std::bind_front(&FormulaSums::tally,
                         std::make_shared<FormulaSums>(design, std::move(terms)));
}

}  // namespace bulkmetrics::host
