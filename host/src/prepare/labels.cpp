#include "prepare/labels.hpp"

#include <cmath>

namespace bulkmetrics::host {
namespace {

/// The columns that the others are matched to: the labels', or else the first model's scores.
std::span<const Column> leading_columns(const Problem& problem) {
  if (!has_class_numbers(problem.task)) return problem.labels;
  const auto scored = std::ranges::find_if(
      problem.models, [](const Model& model) { return !model.scores.list.empty(); });
  return scored == problem.models.end() ? std::span<const Column>() : scored->scores.list;
}

}  // namespace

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

std::optional<Names> conventional_classes(const LabelSet& labels) {
  for (const Names& pair : {Names{"0", "1"}, Names{"-1", "1"}, Names{"no", "yes"}}) {
    if (labels.is_within(pair)) return Names{labels.spelling(pair[0]), labels.spelling(pair[1])};
  }
  return std::nullopt;
}

Names leading_names(const Problem& problem) {
  Names names = names_of(leading_columns(problem));
  if (!has_class_numbers(problem.task) || !problem.classes.empty() || names.empty() ||
      !std::isnan(parse_number(names[0])))
    return names;
  const std::optional<Places> places = places_of(numbers_below(std::ssize(names)), names);
  if (!places) return names;
  Names rising;
  for (const std::size_t place : *places) rising.push_back(names[place]);
  return rising;
}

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

LabelValues LabelEncoder::values_of(const CheckedColumn& column, std::size_t place) const {
  LabelValues values{distinct_values(backend, column, kMaxClasses, kNumbersAdvice), {}};
  if (whole != nullptr && !whole->labels.empty()) {
    values.everywhere.assign(whole->labels[place].begin(), whole->labels[place].end());
  } else {
    for (const auto& name : values.names) {
      if (name) values.everywhere.push_back(*name);
    }
  }
  return values;
}

std::vector<LabelValues> LabelEncoder::predicted_values() const {
  std::vector<LabelValues> predicted;
  for (const ClassColumns& columns : predictions)
    predicted.push_back(columns.empty() ? LabelValues{}
                                        : values_of(*columns[0], predicted.size() + 1));
  return predicted;
}

void LabelEncoder::refuse_padding(const LabelValues& truth,
                                  const std::vector<LabelValues>& predicted) const {
  LabelSet known;
  LabelSet meant;
  known.add(truth);
  for (const LabelValues& values : predicted) {
    for (const std::string& name : values.everywhere) {
      if (parse_number(name) != -100) meant.add(name);  // Predictions may be padded too.
    }
  }
  for (const std::string& name : problem.classes) meant.add(name);
  for (const std::string& name : leading_names(problem)) meant.add(name);
  if (problem.positive) meant.add(*problem.positive);
  Names names = known.sorted();
  std::erase_if(names, [](const std::string& name) { return std::isnan(parse_number(name)); });
  std::ranges::sort(names, {}, [](const std::string& name) { return parse_number(name); });
  if (names.size() < 3) return;
  for (const auto& [padding, next] :
       {std::pair{names[0], names[1]}, {names.back(), names.end()[-2]}}) {
    const double number = parse_number(padding);
    const bool is_apart = std::abs(number - parse_number(next)) > 50;
    const bool has_column =
        number >= 0 && number < static_cast<double>(leading_columns(problem).size());
    if ((number != -100 && number != 255) || !is_apart || has_column || meant.contains(padding))
      continue;
    throw InputError(cat(labels[0]->describe(), " holds ", padding, ", which may be padding"),
                     cat("pass `ignore_label=", padding, "`, or list it in `classes`"));
  }
}

Names LabelEncoder::declared_classes(std::optional<i64> columns) const {
  Names classes(problem.classes.begin(), problem.classes.end());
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

Names LabelEncoder::classes_declared_for(const Names& names) const {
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

std::vector<i32> LabelEncoder::codes_of(const CheckedColumn& column, const Distinct& values,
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
  const Array<i32> rows = encode(backend, column.view, column.stats, values.ordinals, codes);
  const kernels::Rejected rejected = backend.reject({view_of(rows.data(), data.rows), {.low = 0}});
  throw InputError(
      cat("the classes are ", quote_some(classes), ", but ", column.describe(), " has ",
          quote_some(unknown), " in ", validator.faults(rejected.count, "row")),
      advice, validator.original_row(rejected.first));
}

View LabelEncoder::flags(const CheckedColumn& column, const Distinct& values,
                         const std::string& positive) const {
  const View& view = column.view;
  std::vector<i32> codes;
  for (const auto& name : values.names)
    codes.push_back(name && label_key(*name) == label_key(positive) ? 1 : 0);
  const auto keep = [&](Array<u8> array) {
    return view_of(data.workspace.keep(std::move(array)), view.rows, view.columns);
  };
  const bool as_stored = column.stats.is_zeros_and_ones() && codes.front() == column.stats.min() &&
                         codes.back() == column.stats.max();
  if (as_stored && view.is_dense() && size_of(view.type) == 1) {
    return view_of(static_cast<const u8*>(view.data), view.rows, view.columns);
  }
  if (as_stored) return keep(backend.within(view, 1, 1));
  const Array<i32> encoded = encode(backend, view, column.stats, values.ordinals, codes);
  return keep(backend.within(view_of(encoded.data(), view.size()), 1, 1));
}

void keep_numbers(const LabelEncoder& encoder) {
  if (!encoder.labels.empty()) encoder.data.stored_labels = encoder.labels[0]->view;
}

}  // namespace bulkmetrics::host
