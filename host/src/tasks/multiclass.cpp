// Each row has one of several classes.
#include <charconv>
#include <cmath>

#include "tasks/tasks.hpp"

namespace bulkmetrics::host {
namespace {

/// The first reading of the names in which every label has a column, spelt as the labels are.
std::optional<Names> classes_named_by(const Names& names, const LabelSet& labels) {
  if (are_distinct(names) && labels.is_within(names)) return names;
  std::map<std::string, std::string> spellings;
  for (const std::string& label : labels.sorted()) spellings.emplace(stem_key(label), label);
  for (Names& stems : readings_of(names)) {
    for (std::string& stem : stems) {
      if (const auto found = spellings.find(stem_key(stem)); found != spellings.end())
        stem = found->second;
    }
    if (are_distinct(stems) && labels.is_within(stems)) return stems;
  }
  return std::nullopt;
}

enum class Spelling : u8 { Word, Whole, Fraction };

Spelling spelling_of(const std::string& name) {
  const std::string key = label_key(name);
  double number = 0;
  if (std::from_chars(key.data(), key.data() + key.size(), number).ptr != key.data() + key.size())
    return Spelling::Word;
  return number == std::floor(number) ? Spelling::Whole : Spelling::Fraction;
}

/// Rejects predictions unlike any label, such as probabilities. A class that no row has is allowed.
void refuse_unlike_labels(const CheckedColumn& column, const LabelValues& predicted,
                          const Names& labels) {
  std::set<Spelling> known;
  for (const std::string& name : labels) known.insert(spelling_of(name));
  if (known.contains(Spelling::Fraction)) known.insert(Spelling::Whole);
  Names strange;
  for (const std::string& name : predicted.everywhere) {
    if (!known.contains(spelling_of(name))) strange.push_back(name);
  }
  const bool has_fraction =
      std::any_of(strange.begin(), strange.end(),
                  [](const std::string& name) { return spelling_of(name) == Spelling::Fraction; });
  if (has_fraction || strange.size() == predicted.everywhere.size()) {
    throw InputError(cat("the labels are ", quote_some(labels), ", but ", column.describe(),
                         " has ", quote_some(strange)),
                     "pass probabilities as `score`, or list every class in `classes`");
  }
}

Names multiclass_classes(const LabelEncoder& encoder, const CheckedColumn& labels, LabelSet known,
                         const std::vector<LabelValues>& predicted) {
  const Names names = leading_names(encoder.problem);
  if (names.empty()) {
    if (!encoder.problem.classes.empty()) return encoder.declared_classes(std::nullopt);
    for (const LabelValues& values : predicted) known.add(values);
    return known.sorted();
  }
  Names numbers = numbers_below(std::ssize(names));
  if (!encoder.problem.classes.empty()) return encoder.classes_declared_for(names);
  const std::optional<Names> named = classes_named_by(names, known);
  const bool are_positions = known.is_within(numbers);
  if (named && (*named == names || !are_positions)) return *named;
  bool agree = named || !hint_at_another_order(numbers, names);
  for (std::size_t place = 0; named && place < names.size(); ++place)
    agree =
        agree && (!known.contains(numbers[place]) || label_key((*named)[place]) == numbers[place]);
  if (are_positions && agree) return numbers;
  throw InputError(
      cat(labels.describe(), " holds ", quote_some(known.sorted()),
          are_positions ? cat(", and the names of the score columns ", quote_some(names),
                              " disagree with their positions")
                        : cat(", which do not name the ", names.size(), " score columns")),
      "say with `classes` which label each column stands for");
}

CodeView class_numbers(const LabelEncoder& encoder, const CheckedColumn& column,
                       const Distinct& values) {
  const std::vector<i32> codes =
      encoder.codes_of(column, values, encoder.data.classes, "check `classes`");
  if (column.is_bytes()) {
    std::vector<i32> table(kernels::kByteValues);
    for (std::size_t value = 0; value < codes.size(); ++value)
      table[static_cast<u8>(values.ordinals[value])] = codes[value];
    return {column.view, encoder.data.workspace.keep(Array<i32>(encoder.backend.memory(), table))};
  }
  return view_of(encoder.data.workspace.keep(
                     encode(encoder.backend, column.view, column.stats, values.ordinals, codes)),
                 encoder.data.rows);
}

void encode_multiclass(const LabelEncoder& encoder) {
  const CheckedColumn& labels = *encoder.labels[0];
  PreparedData& data = encoder.data;
  const LabelValues truth = encoder.values_of(labels, 0);
  const std::vector<LabelValues> predicted = encoder.predicted_values();
  LabelSet known;
  known.add(truth);
  for (std::size_t model = 0; model < predicted.size(); ++model) {
    if (!encoder.predictions[model].empty() && encoder.problem.classes.empty())
      refuse_unlike_labels(*encoder.predictions[model][0], predicted[model], known.sorted());
  }
  encoder.refuse_padding(truth, predicted);
  data.classes = multiclass_classes(encoder, labels, known, predicted);
  data.stored_labels = class_numbers(encoder, labels, truth);
  for (std::size_t model = 0; model < predicted.size(); ++model) {
    if (encoder.predictions[model].empty()) continue;
    data.models[model].predictions =
        class_numbers(encoder, *encoder.predictions[model][0], predicted[model]);
  }
}

}  // namespace

const TaskInfo& multiclass_task() {
  static const TaskInfo kInfo{
      .name = "multiclass",
      .labels = Labels::ClassNumber,
      .outputs = Outputs::Classes,
      .outputs_advice = "a multiclass task takes `class_scores`, one for each class",
      .predicts_labels = true,
      .arguments = {"average", "classes", "logits"},
      .default_metrics =
          [](const PreparedData&) {
            return Names{"accuracy", "f1", "roc_auc"};
          },
      .search_metric = "accuracy",
      .metric_aliases = {},
      .to_problem =
          [](const Input& input) {
            const auto& [labels, models, classes, logits, rows, group] =
                std::get<Multiclass>(input);
            return Problem{Task::Multiclass, {&labels, 1}, models, rows,
                           logits,           classes,      {},     group ? &*group : nullptr};
          },
      .to_input = [](const Problem& of) -> Input {
        return Multiclass{of.label(), of.model_list(), of.class_list(),
                          of.logits,  of.rows,         of.group_column()};
      },
      .encode = encode_multiclass,
      .reduction = std::nullopt,
  };
  return kInfo;
}

}  // namespace bulkmetrics::host
