#include "prepare/data.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bulkmetrics::host {

void Slicing::pack(Backend& backend) {
  const DataType type = narrowest_type(0, static_cast<double>(size - 1));
  const Array<i32> codes = std::move(of_row);
  if (codes.data() == nullptr) return;
  packed = {backend.memory(), codes.size() * size_of(type)};
  backend.copy(view_of(codes), nullptr, dense(packed.data(), type, codes.size()));
}

void Slicing::unpack(Backend& backend) {
  const DataType type = narrowest_type(0, static_cast<double>(size - 1));
  const Array<u8> codes = std::move(packed);
  if (codes.data() == nullptr) return;
  of_row = {backend.memory(), codes.size() / size_of(type)};
  backend.copy(dense(codes.data(), type, of_row.size()), nullptr, view_of(of_row));
}

double round_to(DataType type, double number) {
  struct Format {
    int digits;
    int min_exponent;
  };
  if (!is_floating(type) || type == DataType::Float64 || !std::isfinite(number)) return number;
  const Format format = type == DataType::Float16    ? Format{11, -13}
                        : type == DataType::BFloat16 ? Format{8, -125}
                                                     : Format{24, -125};
  int exponent = 0;
  std::frexp(number, &exponent);
  const int last_place = std::max(exponent, format.min_exponent) - format.digits;
  return std::ldexp(std::nearbyint(std::ldexp(number, -last_place)), last_place);
}

std::vector<ModelData*> ModelData::runs() {
  std::vector<ModelData*> all{this};
  for (ModelData& run : later_runs) all.push_back(&run);
  return all;
}

std::vector<const ModelData*> ModelData::runs() const {
  const std::vector<ModelData*> all = const_cast<ModelData*>(this)->runs();
  return {all.begin(), all.end()};
}

void PreparedData::cut_time(std::vector<double> ends) {
  const i64 size = std::ssize(ends);
  if (time->ends.empty() && size > 1)
    time->span =
        (ends.back() - ends[0]) * static_cast<double>(size) / static_cast<double>(size - 1);
  time->ends = ends;
  periods.emplace().size = size;
  if (time->of_row.data == nullptr) return;  // An aggregator holds the rows.
  ends.pop_back();
  periods->of_row = backend().bins_between(time->of_row, ends);
  std::vector<i64> keys(size);
  std::iota(keys.begin(), keys.end(), 0);
  periods->keys = {backend().memory(), keys};
}

bool PreparedData::has_probabilities(const ModelData& model) const {
  return model.scores && (logits || (model.scores->stats.min() >= -kProbabilitySlack &&
                                     model.scores->stats.max() <= 1 + kProbabilitySlack));
}

bool PreparedData::has_predictions(const ModelData& model) const {
  return model.predicts || model.threshold || has_class_numbers(task);
}

const View& PreparedData::decoded(CodeView& codes) const {
  if (codes.table != nullptr)
    codes = view_of(workspace.keep(backend().decode(codes)), codes.view.rows);
  return codes.view;
}

CodeView& PreparedData::stored_predictions(ModelData& model) const {
  if (model.predictions.view.data != nullptr) return model.predictions;
  const View& scores = model.scores->view;
  if (has_class_numbers(task)) {
    model.predictions = view_of(workspace.keep(backend().top_class(scores, false).predicted), rows);
  } else {
    const double threshold = round_to(scores.type, *model.threshold);
    model.predictions =
        view_of(workspace.keep(backend().within(scores, threshold, kInfinity)), rows, columns());
  }
  return model.predictions;
}

const Scores& PreparedData::comparable_scores(ModelData& model) const {
  if (!has_class_numbers(task) || !logits) return *model.scores;
  if (!model.log_probabilities) {
    const View view =
        view_of(workspace.keep(backend().log_softmax(model.scores->view)), rows, columns());
    model.log_probabilities = {view, backend().column_stats(view)};
  }
  return *model.log_probabilities;
}

}  // namespace bulkmetrics::host
