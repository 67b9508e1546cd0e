// From the caller's columns to `Data`.
#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include "bulkmetrics/errors.hpp"
#include "data.hpp"
#include "folds.hpp"
#include "labels.hpp"
#include "slicing.hpp"
#include "text.hpp"

namespace bulkmetrics::host {
namespace {

/// `classes` is the number of score columns that earlier models had, or 0.
void check_model(const Problem& problem, const Model& model, const std::string& name,
                 i64& classes) {
  const auto fail = [&](const std::string& what, const char* advice = "") {
    throw InputError(cat("model ", quote(name), what), advice);
  };
  const i64 scores = std::ssize(model.scores.list);
  const i64 predictions = std::ssize(model.predictions.list);
  const i64 labels = std::ssize(problem.labels);
  if (scores + predictions == 0) fail(" has neither scores nor predictions");
  if (problem.task == Task::Regression && scores > 0)
    fail(" has scores", "regression takes `prediction`");
  if (problem.task == Task::Multiclass && scores == 1) {
    fail(" has one score column", "a multiclass task takes `class_scores`, one for each class");
  }
  if (classes == 0) classes = problem.task == Task::Multiclass ? scores : labels;
  if (scores != 0 && scores != classes)
    fail(cat(" has ", counted(scores, "score column"), ", not ", classes));
  if (predictions != 0 && predictions != labels) {
    fail(cat(" has ", counted(predictions, "prediction column"), ", not ", labels));
  }
  if (classes > kMostClasses) fail(cat(" has more than ", kMostClasses, " classes"));
  if (!model.threshold) return;
  if (std::isnan(*model.threshold)) fail(" has a threshold that is not a number");
  if (predictions > 0 || problem.task == Task::Multiclass) {
    fail(" has no use for a threshold",
         "`threshold` is for binary or multilabel scores without predictions");
  }
}

std::vector<ModelData> check_models(const Problem& problem) {
  if (problem.models.empty() && problem.features.empty()) {
    throw InputError("there is no model", "pass `score`, `class_scores` or `prediction`");
  }
  std::vector<ModelData> models(problem.models.size());
  std::set<std::string> names;
  i64 classes = 0;
  for (std::size_t index = 0; index < models.size(); ++index) {
    const std::string& name = models[index].name = model_name(problem, index);
    if (!names.insert(name).second) throw InputError(cat("two models are named ", quote(name)));
    check_model(problem, problem.models[index], name, classes);
  }
  return models;
}

/// Numbers are staged as one matrix. Text is staged column by column, as each has its own codes.
ClassColumns add_outcomes(Intake& intake, Task task, const char* role,
                          std::span<const Column> columns) {
  if (columns.empty()) return {};
  const Content content = task == Task::Regression ? Content::Finite : Content::Categories;
  if (std::none_of(columns.begin(), columns.end(),
                   [](const Column& column) { return column.categories.has_value(); })) {
    return {&intake.add(role, columns, content)};
  }
  ClassColumns parts;
  for (const Column& column : columns) parts.push_back(&intake.add(role, column, content));
  return parts;
}

/// The same columns given twice, in any order, are sliced once.
std::vector<std::vector<const Staged*>> add_slices(Intake& intake,
                                                   const std::vector<Columns>& slices) {
  std::vector<std::vector<const Staged*>> staged;
  std::set<std::set<std::string>> seen;
  for (const Columns& crossed : slices) {
    std::set<std::string> names;
    for (const Column& column : crossed.list) {
      if (column.name.empty()) throw InputError("a slice column has no name");
      if (!names.insert(column.name).second) {
        throw InputError(cat("slice column ", quote(column.name), " is crossed with itself"));
      }
    }
    if (names.empty() || !seen.insert(names).second) continue;
    staged.emplace_back();
    for (const Column& column : crossed.list) {
      staged.back().push_back(&intake.add("slice", column, Content::Slices));
    }
  }
  return staged;
}

std::vector<const Staged*> add_features(Intake& intake, const std::vector<Variable>& features) {
  std::vector<const Staged*> staged;
  std::set<std::string> names;
  for (const auto& [column, categorical, output] : features) {
    if (output != nullptr) {
      staged.push_back(
          &intake.add(output, *column, categorical ? Content::Categories : Content::Scores));
      continue;
    }
    if (column->name.empty()) throw InputError("a feature has no name");
    if (!names.insert(column->name).second)
      throw InputError(cat("two features are named ", quote(column->name)));
    staged.push_back(&intake.add("feature", *column, Content::Slices));
  }
  return staged;
}

Weights weights_of(const Staged& column, const Data& data) {
  const double largest = column.survey.max();
  if (largest == 0) throw InputError(cat(column.describe(), " is 0 in every row"));
  Weights weights{column.view, std::ldexp(1.0, std::min(-std::ilogb(largest), 1000)), {}};
  if (data.task != Task::Binary || column.survey.min() == 0) return weights;
  const auto range = data.backend().class_weights(column.view, data.positive());
  if (range.low == range.high)
    weights.of_class = {range.low[0] * weights.scale, range.low[1] * weights.scale};
  return weights;
}

void choose_threshold(const Data& data, std::optional<double> given, ModelData& model) {
  if (data.task == Task::Multiclass || model.predictions.data != nullptr) return;
  model.threshold = given;
  if (!given && data.has_probabilities(model)) model.threshold = data.logits ? 0 : 0.5;
}

}  // namespace

std::string model_name(const Problem& problem, std::size_t index) {
  const Model& model = problem.models[index];
  if (!model.name.empty()) return model.name;
  const std::vector<Column>& columns =
      (model.scores.list.empty() ? model.predictions : model.scores).list;
  if (columns.size() == 1 && !columns[0].name.empty()) return columns[0].name;
  return problem.models.size() == 1 ? "model" : cat("model ", index + 1);
}

Data prepare(Workspace& workspace, const Problem& problem, Missing missing) {
  if (problem.labels.empty() && problem.features.empty())
    throw InputError("there is no label column");
  const Column& first = problem.labels.empty() ? *problem.features[0].column : problem.labels[0];
  if (first.size <= 0) throw InputError("there are no rows");
  Backend& backend = workspace.backend();
  Data data{.workspace = workspace,
            .task = problem.task,
            .logits = problem.logits,
            .models = check_models(problem)};

  // Stage and check every column.
  Intake intake(workspace, first.size, missing);
  const ClassColumns labels = add_outcomes(intake, problem.task, "label", problem.labels);
  std::deque<std::vector<Column>> ordered;
  const auto in_order = [&](const Columns& columns) -> std::span<const Column> {
    return ordered.emplace_back(in_class_order(problem, columns.list));
  };
  std::vector<const Staged*> scores;
  std::vector<ClassColumns> predictions;
  for (const Model& model : problem.models) {
    scores.push_back(model.scores.list.empty()
                         ? nullptr
                         : &intake.add("score", in_order(model.scores), Content::Scores));
    predictions.push_back(
        add_outcomes(intake, problem.task, "prediction", in_order(model.predictions)));
  }
  const auto add = [&](const char* role, const std::optional<Column>& column, Content content) {
    return column ? &intake.add(role, *column, content) : nullptr;
  };
  const Staged* weight = add("weight", problem.rows.weight, Content::Weights);
  const Staged* count = add("count", problem.rows.count, Content::Counts);
  const Staged* cluster = add("cluster", problem.rows.cluster, Content::Categories);
  const Staged* group = problem.group != nullptr
                            ? &intake.add("group", *problem.group, Content::Categories)
                            : nullptr;
  const Staged* fold = add("fold", problem.rows.fold, Content::Categories);
  const Staged* repeat = add("repeat", problem.rows.repeat, Content::Categories);
  const std::vector<const Staged*> features = add_features(intake, problem.features);
  const auto slices = add_slices(intake, problem.rows.slices);
  intake.finish();
  data.rows = intake.rows();
  if (intake.dropped_rows() > 0) {
    data.warnings.push_back({"dropped_rows", cat("dropped ", counted(intake.dropped_rows(), "row"),
                                                 " with missing values")});
  }

  // Encode them.
  if (problem.task == Task::Regression) {
    if (!labels.empty()) data.labels = labels[0]->view;
  } else {
    encode_classes(problem, intake, labels, predictions, data);
  }
  for (std::size_t index = 0; index < data.models.size(); ++index) {
    ModelData& model = data.models[index];
    if (scores[index] != nullptr) model.scores = {scores[index]->view, scores[index]->survey};
    if (problem.task == Task::Regression) model.predictions = predictions[index][0]->view;
    choose_threshold(data, problem.models[index].threshold, model);
  }
  if (weight != nullptr) data.weights = weights_of(*weight, data);
  if (count != nullptr) data.count = workspace.keep(backend.integers(count->view));
  data.total_rows = backend.count({.rows = data.rows}, data.count)[0];
  if (cluster != nullptr) data.clusters = number_ids(backend, *cluster);
  if (group != nullptr) data.groups = number_ids(backend, *group);
  data.slicings.push_back({{}, {SliceKey{}}, 1});
  for (const auto& columns : slices)
    data.slicings.push_back(
        slice_by(backend, columns, "group its values into bands before giving it to `slices`"));
  add_folds(repeat, fold, data);
  for (std::size_t index = 0; index < features.size(); ++index) {
    const Staged& column = *features[index];
    data.features.push_back({column.columns[0].name, {column.view, column.survey}, {}});
    if (problem.features[index].categorical)
      data.features.back().categories =
          slice_by(backend, {&features[index], 1}, "leave it out of `features`");
  }
  return data;
}

}  // namespace bulkmetrics::host
