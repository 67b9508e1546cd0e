// Each row has any number of the classes.
#include "tasks/tasks.hpp"

namespace bulkmetrics::host {
namespace {

View conventional_flags(const LabelEncoder& encoder, const CheckedColumn& columns) {
  const LabelValues values = encoder.values_of(columns, 0);
  LabelSet known;
  known.add(values);
  if (const auto classes = conventional_classes(known))
    return encoder.flags(columns, values, (*classes)[1]);
  const bool several = columns.view.columns > 1;
  throw InputError(
      cat(several ? "the " + columns.role + " columns hold " : columns.describe() + " holds ",
          quote_some(known.sorted())),
      "a multilabel task needs true/false, yes/no, 0/1 or -1/1");
}

View flag_matrix(const LabelEncoder& encoder, const ClassColumns& parts) {
  if (parts.size() == 1) return conventional_flags(encoder, *parts[0]);
  const View matrix =
      encoder.data.workspace.allocate(DataType::UInt8, encoder.data.rows, std::ssize(parts));
  for (i64 column = 0; column < matrix.columns; ++column) {
    encoder.backend.copy(conventional_flags(encoder, *parts[column]), nullptr,
                         column_of(matrix, column));
  }
  return matrix;
}

/// Returns 1 for each label that is not missing, at [row][class].
const u8* known_cells(const LabelEncoder& encoder, const ClassColumns& parts) {
  const auto known_in = [&](const CheckedColumn& part) {
    return encoder.backend.within(part.view, part.categories() ? 0 : -kInfinity, kInfinity);
  };
  if (parts.size() == 1) return encoder.data.workspace.keep(known_in(*parts[0]));
  const View matrix =
      encoder.data.workspace.allocate(DataType::UInt8, encoder.data.rows, std::ssize(parts));
  for (i64 column = 0; column < matrix.columns; ++column)
    encoder.backend.copy(view_of(known_in(*parts[column])), nullptr, column_of(matrix, column));
  return static_cast<const u8*>(matrix.data);
}

void encode_multilabel(const LabelEncoder& encoder) {
  PreparedData& data = encoder.data;
  const Names names = names_of(encoder.problem.labels);
  if (!encoder.problem.classes.empty()) {
    data.classes = encoder.classes_declared_for(names);
  } else {
    data.classes =
        are_distinct(names) && !names[0].empty() ? names : numbers_below(std::ssize(names));
  }
  data.stored_labels = flag_matrix(encoder, encoder.labels);
  if (data.is_masked) data.known = known_cells(encoder, encoder.labels);
  for (std::size_t model = 0; model < data.models.size(); ++model) {
    if (!encoder.predictions[model].empty())
      data.models[model].predictions = flag_matrix(encoder, encoder.predictions[model]);
  }
}

}  // namespace

const TaskInfo& multilabel_task() {
  static const TaskInfo kInfo{
      .name = "multilabel",
      .labels = Labels::FlagPerClass,
      .outputs = Outputs::Classes,
      .outputs_advice = "a multilabel task takes a `score` or `prediction` for each class",
      .predicts_labels = true,
      .arguments = {"average", "lower_is_better", "classes", "logits"},
      .default_metrics =
          [](const PreparedData&) {
            return Names{"accuracy", "f1", "roc_auc"};
          },
      .search_metric = "accuracy",
      .metric_aliases = {},
      .to_problem =
          [](const Input& input) {
            const auto& [labels, models, classes, logits, rows, group] =
                std::get<Multilabel>(input);
            return Problem{Task::Multilabel, labels.list, models, rows,
                           logits,           classes,     {},     group ? &*group : nullptr};
          },
      .to_input = [](const Problem& of) -> Input {
        const std::vector<Column> labels(of.labels.begin(), of.labels.end());
        return Multilabel{labels,    of.model_list(), of.class_list(),
                          of.logits, of.rows,         of.group_column()};
      },
      .encode = encode_multilabel,
      .reduction = std::nullopt,
  };
  return kInfo;
}

}  // namespace bulkmetrics::host
