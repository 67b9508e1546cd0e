// Each row is positive or negative.
#include "tasks/tasks.hpp"

namespace bulkmetrics::host {
namespace {

Names binary_classes(const LabelEncoder& encoder, const CheckedColumn& labels,
                     const LabelSet& known) {
  const std::string holds = cat(labels.describe(), " holds ", quote_some(known.sorted()));
  if (!encoder.problem.positive) {
    if (auto classes = conventional_classes(known)) return *classes;
    throw InputError(holds, "say with `positive` which label is the positive class");
  }
  if (!known.contains(*encoder.problem.positive)) {
    throw InputError(cat(holds, " but not ", quote(*encoder.problem.positive)), "check `positive`");
  }
  const std::string positive = known.spelling(*encoder.problem.positive);
  Names others = known.sorted();
  std::erase(others, positive);
  for (const std::string& other : others) {
    if (caseless_label_key(other) != caseless_label_key(positive)) continue;
    throw InputError(
        cat("the labels ", quote(positive), " and ", quote(other), " differ only in letter case"),
        "spell the positive label in one way, in the data and in `positive`");
  }
  if (others.size() > 1) {
    encoder.data.warnings.push_back(
        {"one_vs_rest", cat(holds, "; all but ", quote(positive), " count as negative")});
  }
  return {others.size() == 1 ? others[0] : "not " + positive, positive};
}

void encode_binary(const LabelEncoder& encoder) {
  const CheckedColumn& labels = *encoder.labels[0];
  PreparedData& data = encoder.data;
  const LabelValues truth = encoder.values_of(labels, 0);
  const std::vector<LabelValues> predicted = encoder.predicted_values();
  LabelSet known;
  known.add(truth);
  if (encoder.problem.positive && known.size() == 1) known.add(*encoder.problem.positive);
  for (const LabelValues& values : predicted) {
    for (const std::string& name : values.everywhere) {
      if (known.size() == 1) known.add(name);
    }
  }
  encoder.refuse_padding(truth, predicted);
  data.classes = binary_classes(encoder, labels, known);
  data.stored_labels = encoder.flags(labels, truth, data.classes[1]);
  for (std::size_t model = 0; model < predicted.size(); ++model) {
    if (encoder.predictions[model].empty()) continue;
    const CheckedColumn& column = *encoder.predictions[model][0];
    encoder.codes_of(column, predicted[model], known.sorted(), "pass probabilities as `score`");
    data.models[model].predictions = encoder.flags(column, predicted[model], data.classes[1]);
  }
}

Names binary_metrics(const PreparedData& data) {
  Names names = {"roc_auc", "average_precision", "precision", "recall", "f1"};
  if (std::ranges::any_of(data.models, [](const ModelData& model) { return !model.scores; }))
    names.insert(names.begin() + 2, "accuracy");
  if (data.rare_share) names.insert(names.begin() + 2, {"calibration_ratio", "ace"});
  if (data.groups) names.emplace_back("group_auc");
  return names;
}

}  // namespace

Problem problem_of(const Binary& input) {
  return {.task = Task::Binary,
          .labels = {&input.labels, 1},
          .models = input.models,
          .rows = input.rows,
          .logits = input.logits,
          .positive = input.positive,
          .group = input.group ? &*input.group : nullptr};
}

const TaskInfo& binary_task() {
  static const TaskInfo kInfo{
      .name = "binary",
      .labels = Labels::Flag,
      .outputs = Outputs::Classes,
      .outputs_advice = "a binary task takes `score` or `prediction`",
      .predicts_labels = true,
      .arguments = {"positive", "lower_is_better", "group", "logits"},
      .default_metrics = binary_metrics,
      .search_metric = "accuracy",
      .metric_aliases = {},
      .to_problem = [](const Input& input) { return problem_of(std::get<Binary>(input)); },
      .to_input = [](const Problem& of) -> Input {
        return Binary{of.label(), of.model_list(),   of.positive,
                      of.logits,  of.group_column(), of.rows};
      },
      .encode = encode_binary,
      .reduction = std::nullopt,
  };
  return kInfo;
}

}  // namespace bulkmetrics::host
