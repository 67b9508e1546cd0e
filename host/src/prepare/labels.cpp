#include "prepare/labels.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "bulkmetrics/errors.hpp"
#include "core/label_key.hpp"
#include "core/text.hpp"
#include "prepare/class_names.hpp"

namespace bulkmetrics::host {
namespace {

/// The distinct values of a column in these rows, and their names in all blocks of rows.
struct Values : Distinct {
  Names everywhere;
};

/// A set of labels that treats equivalent spellings as one, and remembers the first spelling seen.
class LabelSet {
 public:
  void add(const std::string& name) { names_.emplace(label_key(name), name); }
  void add(const Values& values) {
    for (const std::string& name : values.everywhere) add(name);
  }

  i64 size() const { return std::ssize(names_); }
  bool contains(const std::string& name) const { return names_.contains(label_key(name)); }

  bool is_within(const Names& names) const {
    std::set<std::string> keys;
    for (const std::string& name : names) keys.insert(label_key(name));
    return std::all_of(names_.begin(), names_.end(),
                       [&](const auto& entry) { return keys.contains(entry.first); });
  }

  std::string spelling(const std::string& name) const {
    return contains(name) ? names_.at(label_key(name)) : name;
  }

  Names sorted() const {
    Names names;
    for (const auto& entry : names_) names.push_back(entry.second);
    std::sort(names.begin(), names.end(), natural_less);
    return names;
  }

 private:
  std::map<std::string, std::string> names_;
};

Names names_of(std::span<const Column> columns) {
  Names names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

bool are_distinct(const Names& names) {
  LabelSet set;
  for (const std::string& name : names) set.add(name);
  return set.size() == std::ssize(names);
}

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

/// The columns that the others are matched to: the labels', or else the first model's scores.
std::span<const Column> leading_columns(const Problem& problem) {
  if (problem.task != Task::Multiclass) return problem.labels;
  const auto scored = std::ranges::find_if(
      problem.models, [](const Model& model) { return !model.scores.list.empty(); });
  return scored == problem.models.end() ? std::span<const Column>() : scored->scores.list;
}

/// The leading columns' names in the order of the classes. Multiclass columns such as p_1 and p_0
/// are put in rising order, so that they agree with another model's unnamed ones.
Names leading_names(const Problem& problem) {
  Names names = names_of(leading_columns(problem));
  if (problem.task != Task::Multiclass || !problem.classes.empty() || names.empty() ||
      !std::isnan(parse_number(names[0])))
    return names;
  const std::optional<Places> places = places_of(numbers_below(std::ssize(names)), names);
  if (!places) return names;
  Names rising;
  for (const std::size_t place : *places) rising.push_back(names[place]);
  return rising;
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
void check_alike(const CheckedColumn& column, const Values& predicted, const Names& labels) {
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

/// The negative and the positive label, if the labels follow a convention.
std::optional<Names> conventional_classes(const LabelSet& labels) {
  for (const Names& pair : {Names{"0", "1"}, Names{"-1", "1"}, Names{"no", "yes"}}) {
    if (labels.is_within(pair)) return Names{labels.spelling(pair[0]), labels.spelling(pair[1])};
  }
  return std::nullopt;
}

class Encoder {
 public:
  Encoder(const Problem& problem, const Validator& validator, const InputSummary* whole,
          PreparedData& data)
      : problem_(problem),
        validator_(validator),
        whole_(whole),
        data_(data),
        backend_(data.backend()) {}

  void binary(const CheckedColumn& labels, std::span<const ClassColumns> predictions) {
    const Values truth = values_of(labels, 0);
    LabelSet known;
    known.add(truth);
    if (problem_.positive && known.size() == 1) known.add(*problem_.positive);
    std::vector<Values> predicted;
    for (const ClassColumns& columns : predictions) {
      predicted.push_back(columns.empty() ? Values{}
                                          : values_of(*columns[0], predicted.size() + 1));
      for (const std::string& name : predicted.back().everywhere) {
        if (known.size() == 1) known.add(name);
      }
    }
    refuse_padding(labels, truth, predicted);
    data_.classes = binary_classes(labels, known);
    data_.stored_labels = flags(labels, truth, data_.classes[1]);
    for (std::size_t model = 0; model < predictions.size(); ++model) {
      if (predictions[model].empty()) continue;
      const CheckedColumn& column = *predictions[model][0];
      codes_of(column, predicted[model], known.sorted(), "pass probabilities as `score`");
      data_.models[model].predictions = flags(column, predicted[model], data_.classes[1]);
    }
  }

  void multiclass(const CheckedColumn& labels, std::span<const ClassColumns> predictions) {
    const Values truth = values_of(labels, 0);
    std::vector<Values> predicted;
    LabelSet known;
    known.add(truth);
    for (const ClassColumns& columns : predictions) {
      predicted.push_back(columns.empty() ? Values{}
                                          : values_of(*columns[0], predicted.size() + 1));
      if (!columns.empty() && problem_.classes.empty())
        check_alike(*columns[0], predicted.back(), known.sorted());
    }
    refuse_padding(labels, truth, predicted);
    data_.classes = multiclass_classes(labels, known, predicted);
    data_.stored_labels = class_numbers(labels, truth);
    for (std::size_t model = 0; model < predictions.size(); ++model) {
      if (predictions[model].empty()) continue;
      data_.models[model].predictions = class_numbers(*predictions[model][0], predicted[model]);
    }
  }

  void multilabel(const ClassColumns& labels, std::span<const ClassColumns> predictions) {
    const Names names = names_of(problem_.labels);
    if (!problem_.classes.empty()) {
      data_.classes = classes_declared_for(names);
    } else {
      data_.classes =
          are_distinct(names) && !names[0].empty() ? names : numbers_below(std::ssize(names));
    }
    data_.stored_labels = flag_matrix(labels);
    if (data_.is_masked) data_.known = known_cells(labels);
    for (std::size_t model = 0; model < predictions.size(); ++model) {
      if (!predictions[model].empty())
        data_.models[model].predictions = flag_matrix(predictions[model]);
    }
  }

 private:
  /// `place` is 0 for the labels, and 1 + the model's index for predictions.
  Values values_of(const CheckedColumn& column, std::size_t place) const {
    Values values{distinct_values(backend_, column, kMaxClasses, kNumbersAdvice), {}};
    if (whole_ != nullptr && !whole_->labels.empty()) {
      values.everywhere.assign(whole_->labels[place].begin(), whole_->labels[place].end());
    } else {
      for (const auto& name : values.names) {
        if (name) values.everywhere.push_back(*name);
      }
    }
    return values;
  }

  /// PyTorch pads tokens with -100, and masks mark their void pixels with 255. Such a label is no
  /// class if it stands apart from the others, unless it is declared or a model predicts 255.
  void refuse_padding(const CheckedColumn& labels, const Values& truth,
                      const std::vector<Values>& predicted) const {
    LabelSet known;
    LabelSet meant;
    known.add(truth);
    for (const Values& values : predicted) {
      for (const std::string& name : values.everywhere) {
        if (parse_number(name) != -100) meant.add(name);  // Predictions may be padded too.
      }
    }
    for (const std::string& name : problem_.classes) meant.add(name);
    for (const std::string& name : leading_names(problem_)) meant.add(name);
    if (problem_.positive) meant.add(*problem_.positive);
    Names names = known.sorted();
    std::erase_if(names, [](const std::string& name) { return std::isnan(parse_number(name)); });
    std::ranges::sort(names, {}, [](const std::string& name) { return parse_number(name); });
    if (names.size() < 3) return;
    for (const auto& [padding, next] :
         {std::pair{names[0], names[1]}, {names.back(), names.end()[-2]}}) {
      const double number = parse_number(padding);
      const bool is_apart = std::abs(number - parse_number(next)) > 50;
      const bool has_column =
          number >= 0 && number < static_cast<double>(leading_columns(problem_).size());
      if ((number != -100 && number != 255) || !is_apart || has_column || meant.contains(padding))
        continue;
      throw InputError(cat(labels.describe(), " holds ", padding, ", which may be padding"),
                       cat("pass `ignore_label=", padding, "`, or list it in `classes`"));
    }
  }

  Names binary_classes(const CheckedColumn& labels, const LabelSet& known) {
    const std::string holds = cat(labels.describe(), " holds ", quote_some(known.sorted()));
    if (!problem_.positive) {
      if (auto classes = conventional_classes(known)) return *classes;
      throw InputError(holds, "say with `positive` which label is the positive class");
    }
    if (!known.contains(*problem_.positive)) {
      throw InputError(cat(holds, " but not ", quote(*problem_.positive)), "check `positive`");
    }
    const std::string positive = known.spelling(*problem_.positive);
    Names others = known.sorted();
    std::erase(others, positive);
    for (const std::string& other : others) {
      if (caseless_label_key(other) != caseless_label_key(positive)) continue;
      throw InputError(
          cat("the labels ", quote(positive), " and ", quote(other), " differ only in letter case"),
          "spell the positive label in one way, in the data and in `positive`");
    }
    if (others.size() > 1) {
      data_.warnings.push_back(
          {"one_vs_rest", cat(holds, "; all but ", quote(positive), " count as negative")});
    }
    return {others.size() == 1 ? others[0] : "not " + positive, positive};
  }

  Names declared_classes(std::optional<i64> columns) const {
    Names classes(problem_.classes.begin(), problem_.classes.end());
    if (!are_distinct(classes)) {
      throw InputError(cat("the classes ", quote_some(classes), " repeat a label"),
                       "check `classes`");
    }
    if (columns && *columns != std::ssize(classes)) {
      throw InputError(cat("there are ", counted(std::ssize(classes), "class"), " for ",
                           counted(*columns, "column")),
                       "give `classes` one label for each column");
    }
    return classes;
  }

  /// Columns that are numbered in order may stand for any classes, but other names must agree.
  Names classes_declared_for(const Names& names) const {
    Names classes = declared_classes(std::ssize(names));
    const Names numbers = numbers_below(std::ssize(names));
    const std::optional<Places> places = places_of(classes, names);
    const bool are_numbered = places_of(numbers, names) == places_of(numbers, numbers);
    if (!are_numbered &&
        (places ? !std::ranges::is_sorted(*places) : name_other_classes(classes, names))) {
      throw InputError(cat("the columns ", quote_some(names), " are declared to be the classes ",
                           quote_some(classes)),
                       "leave `classes` out to match columns by name, or list them in that order");
    }
    return classes;
  }

  Names multiclass_classes(const CheckedColumn& labels, LabelSet known,
                           const std::vector<Values>& predicted) const {
    const Names names = leading_names(problem_);
    if (names.empty()) {
      if (!problem_.classes.empty()) return declared_classes(std::nullopt);
      for (const Values& values : predicted) known.add(values);
      return known.sorted();
    }
    Names numbers = numbers_below(std::ssize(names));
    if (!problem_.classes.empty()) return classes_declared_for(names);
    const std::optional<Names> named = classes_named_by(names, known);
    const bool are_positions = known.is_within(numbers);
    if (named && (*named == names || !are_positions)) return *named;
    bool agree = named || !hint_at_another_order(numbers, names);
    for (std::size_t place = 0; named && place < names.size(); ++place)
      agree = agree &&
              (!known.contains(numbers[place]) || label_key((*named)[place]) == numbers[place]);
    if (are_positions && agree) return numbers;
    throw InputError(
        cat(labels.describe(), " holds ", quote_some(known.sorted()),
            are_positions ? cat(", and the names of the score columns ", quote_some(names),
                                " disagree with their positions")
                          : cat(", which do not name the ", names.size(), " score columns")),
        "say with `classes` which label each column stands for");
  }

  /// Returns the index of each value in `classes`, and throws if a value is not among them.
  std::vector<i32> codes_of(const CheckedColumn& column, const Distinct& values,
                            const Names& classes, const char* advice) const {
    std::map<std::string, i32> places;
    for (const std::string& name : classes)
      places.emplace(label_key(name), static_cast<i32>(places.size()));
    std::vector<i32> codes;
    Names unknown;
    for (const auto& name : values.names) {
      const auto place = places.find(label_key(*name));
      codes.push_back(place != places.end() ? place->second : -1);
      if (place == places.end()) unknown.push_back(*name);
    }
    if (unknown.empty()) return codes;
    const Array<i32> rows = encode(backend_, column.view, column.stats, values.ordinals, codes);
    const kernels::Rejected rejected =
        backend_.reject({view_of(rows.data(), data_.rows), {.low = 0}});
    throw InputError(
        cat("the classes are ", quote_some(classes), ", but ", column.describe(), " has ",
            quote_some(unknown), " in ", validator_.faults(rejected.count, "row")),
        advice, validator_.original_row(rejected.first));
  }

  CodeView class_numbers(const CheckedColumn& column, const Distinct& values) const {
    const std::vector<i32> codes = codes_of(column, values, data_.classes, "check `classes`");
    if (column.is_bytes()) {
      std::vector<i32> table(kernels::kByteValues);
      for (std::size_t value = 0; value < codes.size(); ++value)
        table[static_cast<u8>(values.ordinals[value])] = codes[value];
      return {column.view, data_.workspace.keep(Array<i32>(backend_.memory(), table))};
    }
    return view_of(
        data_.workspace.keep(encode(backend_, column.view, column.stats, values.ordinals, codes)),
        data_.rows);
  }

  /// Returns 1 for each label that equals `positive`, and 0 for the others.
  View flags(const CheckedColumn& column, const Distinct& values,
             const std::string& positive) const {
    const View& view = column.view;
    std::vector<i32> codes;
    for (const auto& name : values.names)
      codes.push_back(name && label_key(*name) == label_key(positive) ? 1 : 0);
    const auto keep = [&](Array<u8> array) {
      return view_of(data_.workspace.keep(std::move(array)), view.rows, view.columns);
    };
    const bool as_stored = column.stats.is_zeros_and_ones() &&
                           codes.front() == column.stats.min() &&
                           codes.back() == column.stats.max();
    if (as_stored && view.is_dense() && size_of(view.type) == 1) {
      return view_of(static_cast<const u8*>(view.data), view.rows, view.columns);
    }
    if (as_stored) return keep(backend_.within(view, 1, 1));
    const Array<i32> encoded = encode(backend_, view, column.stats, values.ordinals, codes);
    return keep(backend_.within(view_of(encoded.data(), view.size()), 1, 1));
  }

  View conventional_flags(const CheckedColumn& columns) const {
    const Values values = values_of(columns, 0);
    LabelSet known;
    known.add(values);
    if (const auto classes = conventional_classes(known))
      return flags(columns, values, (*classes)[1]);
    const bool several = columns.view.columns > 1;
    throw InputError(
        cat(several ? "the " + columns.role + " columns hold " : columns.describe() + " holds ",
            quote_some(known.sorted())),
        "a multilabel task needs true/false, yes/no, 0/1 or -1/1");
  }

  View flag_matrix(const ClassColumns& parts) const {
    if (parts.size() == 1) return conventional_flags(*parts[0]);
    const View matrix = data_.workspace.allocate(DataType::UInt8, data_.rows, std::ssize(parts));
    for (i64 column = 0; column < matrix.columns; ++column) {
      backend_.copy(conventional_flags(*parts[column]), nullptr, column_of(matrix, column));
    }
    return matrix;
  }

  /// Returns 1 for each label that is not missing, at [row][class].
  const u8* known_cells(const ClassColumns& parts) const {
    const auto known_in = [&](const CheckedColumn& part) {
      return backend_.within(part.view, part.categories() ? 0 : -kInfinity, kInfinity);
    };
    if (parts.size() == 1) return data_.workspace.keep(known_in(*parts[0]));
    const View matrix = data_.workspace.allocate(DataType::UInt8, data_.rows, std::ssize(parts));
    for (i64 column = 0; column < matrix.columns; ++column)
      backend_.copy(view_of(known_in(*parts[column])), nullptr, column_of(matrix, column));
    return static_cast<const u8*>(matrix.data);
  }

  const Problem& problem_;
  const Validator& validator_;
  const InputSummary* whole_;
  PreparedData& data_;
  Backend& backend_;
};

}  // namespace

std::vector<Column> in_class_order(const Problem& problem, const std::vector<Column>& columns) {
  if (columns.size() < 2) return columns;
  const Names leaders = leading_names(problem);
  const Names names = names_of(columns);
  if (names == leaders) return columns;
  std::vector<Column> reordered;
  for (const std::size_t place :
       match_columns(leaders, {problem.classes.begin(), problem.classes.end()}, names))
    reordered.push_back(columns[place]);
  return reordered;
}

void encode_classes(const Problem& problem, const Validator& validator, const ClassColumns& labels,
                    std::span<const ClassColumns> predictions, const InputSummary* whole,
                    PreparedData& data) {
  Encoder encoder(problem, validator, whole, data);
  if (problem.task == Task::Binary) return encoder.binary(*labels[0], predictions);
  if (problem.task == Task::Multiclass) return encoder.multiclass(*labels[0], predictions);
  encoder.multilabel(labels, predictions);
}

}  // namespace bulkmetrics::host
