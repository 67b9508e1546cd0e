// Checks the caller's columns and encodes them as `PreparedData`.
#include "prepare/prepare.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "bulkmetrics/errors.hpp"
#include "core/label_key.hpp"
#include "core/text.hpp"

#include "prepare/sampling_design.hpp"
#include "prepare/slicing.hpp"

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
  const i64 labels = needs_labels(problem.task) ? std::ssize(problem.labels) : 1;
  if (scores + predictions == 0 && needs_labels(problem.task))
    fail(" has neither scores nor predictions");
  const char* advice = info_of(problem.task).outputs_advice;
  if (predicts_numbers(problem.task) && scores > 0) fail(" has scores", advice);
  if (ranks_items(problem.task) && predictions > 0) fail(" has predictions", advice);
  if (has_class_numbers(problem.task) && scores == 1) fail(" has one score column", advice);
  if (classes == 0) classes = has_class_numbers(problem.task) ? scores : labels;
  if (scores != 0 && scores != classes)
    fail(cat(" has ", counted(scores, "score column"), ", not ", classes));
  if (predictions != 0 && predictions != labels && !has_samples(problem, model)) {
    fail(cat(" has ", counted(predictions, "prediction column"), ", not ", labels));
  }
  if (classes > kMaxClasses) fail(cat(" has more than ", kMaxClasses, " classes"));
  if (!model.threshold) return;
  if (std::isnan(*model.threshold)) fail(" has a threshold that is not a number");
  if (predictions > 0 || !has_flags(problem.task)) {
    fail(" has no use for a threshold",
         "`threshold` is for binary or multilabel scores without predictions");
  }
}

std::vector<ModelData> check_models(const Problem& problem) {
  if (problem.models.empty() && problem.features.empty()) {
    throw InputError("there is no model", "pass `score`, `class_scores` or `prediction`");
  }
  std::vector<ModelData> models(problem.models.size());
  std::map<std::string, std::set<std::string>> runs_of;
  i64 classes = 0;
  for (std::size_t index = 0; index < models.size(); ++index) {
    const std::string& name = models[index].name = model_name(problem, index);
    models[index].index = static_cast<i32>(index);
    const std::string& run = problem.models[index].training_run;
    if (run.empty() == problem.has_training_runs())
      throw InputError("only some models name their training run");
    if (!runs_of[name].insert(run).second)
      throw InputError(cat("two models are named ", quote(name)));
    check_model(problem, problem.models[index], name, classes);
  }
  for (const auto& [name, runs] : runs_of) {
    if (!problem.has_training_runs() || runs.size() > 1) continue;
    throw InputError(
        cat("model ", quote(name), " has a single training run, which cannot show how runs vary"),
        "add more runs, or leave out `training_run`");
  }
  return models;
}

/// Moves each later training run into the first one of its model.
void gather_runs(std::vector<ModelData>& models) {
  std::map<std::string, std::size_t> places;
  for (ModelData& run : std::exchange(models, {})) {
    const auto [place, is_new] = places.emplace(run.name, models.size());
    (is_new ? models : models[place->second].later_runs).push_back(std::move(run));
  }
}

/// Numbers are staged as one matrix. Text is staged column by column, as each has its own codes.
ClassColumns add_outcomes(Validator& validator, Task task, const char* role,
                          std::span<const Column> columns, bool is_masked = false) {
  if (columns.empty()) return {};
  const ColumnContent content = !has_classes(task)        ? ColumnContent::Finite
                                : has_class_numbers(task) ? ColumnContent::Classes
                                : is_masked               ? ColumnContent::Slices
                                                          : ColumnContent::Categories;
  if (std::none_of(columns.begin(), columns.end(),
                   [](const Column& column) { return column.categories.has_value(); })) {
    return {&validator.add(role, columns, content)};
  }
  ClassColumns parts;
  for (const Column& column : columns) parts.push_back(&validator.add(role, column, content));
  return parts;
}

bool has_groups_to_resample(const Problem& problem) {
  return problem.group != nullptr && !info_of(problem.task).reduction && !problem.rows.cluster;
}

bool masks_labels(const Problem& problem, Missing missing) {
  return missing == Missing::Mask && has_flag_per_class(problem.task);
}

/// The same columns given twice, in any order, are sliced once.
std::vector<std::vector<const CheckedColumn*>> add_slices(Validator& validator,
                                                          const std::vector<Columns>& slices,
                                                          std::optional<i32> only) {
  std::vector<std::vector<const CheckedColumn*>> checked;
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
    checked.emplace_back();
    if (only && *only != std::ssize(checked)) continue;
    for (const Column& column : crossed.list) {
      checked.back().push_back(&validator.add("slice", column, ColumnContent::Slices));
    }
  }
  return checked;
}

std::vector<const CheckedColumn*> add_features(Validator& validator,
                                               const std::vector<Variable>& features) {
  std::vector<const CheckedColumn*> checked;
  std::set<std::string> names;
  for (const auto& [column, categorical, output] : features) {
    if (output != nullptr) {
      checked.push_back(&validator.add(
          output, *column, categorical ? ColumnContent::Categories : ColumnContent::Scores));
      continue;
    }
    if (column->name.empty()) throw InputError("a feature has no name");
    if (!names.insert(column->name).second)
      throw InputError(cat("two features are named ", quote(column->name)));
    checked.push_back(&validator.add("feature", *column, ColumnContent::Slices));
  }
  return checked;
}

NamedColumns add_named(Validator& validator, const Columns& columns, NamedColumns known) {
  for (const Column& column : columns.list) {
    if (column.name.empty() || known.contains(column.name))
      throw InputError("each column for formulas needs a name of its own");
    known[column.name] = &validator.add("formula", column, ColumnContent::Finite);
  }
  return known;
}

Weights weights_of(const View& view, const ColumnStats& stats,
                   const kernels::ClassWeightRange& of_class) {
  const int exponent = stats.max() > 0 ? -std::ilogb(stats.max()) : 0;
  const double scale = std::ldexp(1.0, std::min(exponent, 1000));
  Weights weights{view, scale, stats.max() * scale, {}};
  if (of_class.low == of_class.high && stats.min() > 0)
    weights.of_class = {of_class.low[0] * weights.scale, of_class.low[1] * weights.scale};
  return weights;
}

void check_any_weight(const Problem& problem, const ColumnStats& stats) {
  if (stats.max() > 0) return;
  const CheckedColumn column{"weight", {&*problem.rows.weight, 1}, {}, stats};
  throw InputError(cat(column.describe(), " is 0 in every row"));
}

i64 rows_of(const Problem& problem) {
  if (problem.labels.empty() && problem.features.empty() && needs_labels(problem.task))
    throw InputError("there is no label column");
  const i64 rows =
      problem.features.empty() || !problem.labels.empty() || !needs_labels(problem.task)
          ? problem.size()
          : problem.features[0].column->size;
  if (rows <= 0) throw InputError("there are no rows");
  return rows;
}

/// Adds the slicing by repeat and fold, unless every fold is one row.
void add_folds(Slicing folds, bool repeated, PreparedData& data) {
  data.has_folds = true;
  for (i64 index = 0; index < folds.size; ++index) {
    const bool is_new = index > 0 && repeated && folds.keys[index][0] != folds.keys[index - 1][0];
    data.repeat_of_fold.push_back((index > 0 ? data.repeat_of_fold.back() : 0) + (is_new ? 1 : 0));
  }
  if (folds.size < data.total_rows) return data.slicings.push_back(std::move(folds));
  data.warnings.push_back(
      {"leave_one_out", "each fold is one row, so only pooled values are reported"});
}

void add_slicing(const Problem& problem, Slicing slicing, PreparedData& data) {
  if (slicing.is_folds) return add_folds(std::move(slicing), problem.rows.repeat.has_value(), data);
  data.slicings.push_back(std::move(slicing));
}

void choose_threshold(const PreparedData& data, std::optional<double> given, ModelData& model) {
  if (!has_flags(data.task) || model.predictions.view.data != nullptr) return;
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

Preparation::Preparation(Workspace& workspace, const Problem& problem, const RowFilter& filter,
                         PrepareScope scope)
    : workspace_(workspace),
      problem_(problem),
      scope_(scope),
      is_masked_(masks_labels(problem, filter.missing)),
      validator_(workspace, rows_of(problem), filter.missing, scope.partial) {
  models_ = check_models(problem);
  labels_ = add_outcomes(validator_, problem.task, "label", problem.labels, is_masked_);
  if (filter.ignored_label && !labels_.empty())
    validator_.ignore(*labels_[0], *filter.ignored_label);
  const auto in_order = [&](const Columns& columns) -> std::span<const Column> {
    return ordered_.emplace_back(in_class_order(problem, columns.list));
  };
  for (const Model& model : problem.models) {
    scores_.push_back(model.scores.list.empty() ? nullptr
                                                : &validator_.add("score", in_order(model.scores),
                                                                  ColumnContent::Scores));
    const std::span<const Column> given = model.predictions.list;
    const bool samples = has_samples(problem, model);
    predictions_.push_back(add_outcomes(validator_, problem.task,
                                        needs_labels(problem.task) ? "prediction" : "value",
                                        samples ? given.first(1) : in_order(model.predictions)));

    samples_.push_back(samples ? &validator_.add("sample", given[1], ColumnContent::Weights)
                               : nullptr);
  }
  summaries_.resize(models_.size());
  for (std::size_t model = 0; model < problem.summaries.size(); ++model) {
    for (const auto& [part, columns] : problem.summaries[model].parts)
      summaries_[model][part] = &validator_.add("summary", columns.list, ColumnContent::Scores);
  }
  const auto add = [&](const char* role, const std::optional<Column>& column,
                       ColumnContent content) {
    return column ? &validator_.add(role, *column, content) : nullptr;
  };
  weight_ = add("weight", problem.rows.weight, ColumnContent::Weights);
  count_ = add("count", problem.rows.count, ColumnContent::Counts);
  if (problem.group != nullptr)
    group_ = &validator_.add("group", *problem.group, ColumnContent::Categories);
  const bool is_group = group_ != nullptr && problem.rows.cluster &&
                        problem.rows.cluster->data == problem.group->data &&
                        problem.rows.cluster->name == problem.group->name &&
                        problem.rows.cluster->stride == problem.group->stride;
  cluster_ = is_group ? group_ : add("cluster", problem.rows.cluster, ColumnContent::Categories);
  time_ = add("time", problem.rows.time, ColumnContent::Finite);
  const CheckedColumn* fold = add("fold", problem.rows.fold, ColumnContent::Categories);
  folds_ = {add("repeat", problem.rows.repeat, ColumnContent::Categories), fold};
  std::erase(folds_, nullptr);
  features_ = add_features(validator_, problem.features);
  const NamedColumns shared = add_named(validator_, problem.rows.columns, {});
  for (const Model& model : problem.models)
    named_.push_back(add_named(validator_, model.columns, shared));
  slices_ = add_slices(validator_, problem.rows.slices, scope.slicing);
  drop_rows(filter.ignored_label);
}

void Preparation::drop_rows(const std::optional<std::string>& ignored_label) {
  struct Division {
    std::vector<const CheckedColumn*> columns;
    const char* selector;  // What a gate calls it, unless it is a slicing.
    std::deque<CheckedColumn> undropped{};
  };
  std::vector<Division> divisions;
  divisions.reserve(slices_.size() + 2);
  for (const std::vector<const CheckedColumn*>& crossed : slices_)
    divisions.push_back({crossed, nullptr});
  if (!folds_.empty()) divisions.push_back({folds_, "fold"});
  if (has_class_numbers(problem_.task) && !labels_.empty()) divisions.push_back({labels_, "class"});
  for (Division& division : divisions) {
    for (const CheckedColumn* column : division.columns) division.undropped.push_back(*column);
  }
  const i64 all_rows = validator_.rows();
  validator_.finish();
  if (validator_.rows() == all_rows || scope_.slicing) return;

  for (const auto& [columns, selector, undropped] : divisions) {
    // An ignored label or a count of 0 leaves a class out on purpose.
    if (selector != nullptr && validator_.dropped_rows() == 0) continue;
    std::vector<const CheckedColumn*> before;
    before.reserve(undropped.size());
    for (const CheckedColumn& column : undropped) before.push_back(&column);
    const std::vector<SliceKey> all = slice_by(workspace_.backend(), before, kSlicesAdvice).keys;
    std::set<SliceKey> lost(all.begin(), all.end());
    if (validator_.rows() > 0) {
      for (const SliceKey& key : slice_by(workspace_.backend(), columns, kSlicesAdvice).keys)
        lost.erase(key);
    }
    for (const SliceKey& key : lost) {
      if (selector == nullptr) vanished_slices_.insert(key);
      if (selector == nullptr || !key[0].second || !key.back().second) continue;
      const bool is_ignored = columns == labels_ && ignored_label &&
                              label_key(*ignored_label) == label_key(*key[0].second);
      if (!is_ignored) vanished_slices_.insert({{selector, name_of_fold(key)}});
    }
  }
}

const CheckedColumn* Preparation::output(std::size_t model) const {
  if (!predicts_numbers(problem_.task)) return scores_[model];
  return predictions_[model].empty() ? nullptr : predictions_[model][0];
}

std::map<std::string, std::optional<ColumnStats>> Preparation::named_ranges() const {
  std::map<std::string, std::optional<ColumnStats>> ranges;
  for (const NamedColumns& of_model : named_) {
    for (const auto& [name, column] : of_model) cover(ranges[name], column->stats);
  }
  return ranges;
}

std::optional<ColumnStats> Preparation::range_of_output(std::size_t model) const {
  if (output(model) != nullptr) return output(model)->stats;
  return problem_.summaries.empty() ? std::nullopt : problem_.summaries[model].range;
}

InputSummary Preparation::input_summary() const {
  Backend& backend = workspace_.backend();
  InputSummary input_summary{validator_.rows(), validator_.dropped_rows()};
  input_summary.vanished_slices = vanished_slices_;
  if (input_summary.rows == 0) return input_summary;
  const Array<i64> counts = count_ != nullptr ? backend.integers(count_->view) : Array<i64>();
  input_summary.total_rows = count_rows(backend, input_summary.rows, counts.data());
  const auto add_labels = [&](const ClassColumns& columns) {
    if (!has_one_class_per_row(problem_.task)) return;
    std::set<std::string>& names = input_summary.labels.emplace_back();
    if (columns.empty()) return;
    for (auto& name : distinct_values(backend, *columns[0], kMaxClasses, kNumbersAdvice).names)
      names.insert(std::move(*name));
  };
  add_labels(labels_);
  for (std::size_t model = 0; model < models_.size(); ++model) {
    add_labels(predictions_[model]);
    input_summary.outputs.push_back(range_of_output(model));
  }
  input_summary.ranges = named_ranges();
  if (count_ != nullptr) input_summary.max_count = count_->stats.max();
  if (weight_ != nullptr) input_summary.weights = weight_->stats;
  if (cluster_ != nullptr && scope_.clusters) input_summary.clusters = few_ids(backend, *cluster_);
  if (time_ != nullptr && scope_.clusters) input_summary.times = {backend, *time_};
  return input_summary;
}

PreparedData Preparation::encode(const InputSummary* whole, const std::set<i64>* groups) const {
  Backend& backend = workspace_.backend();
  PreparedData data{.workspace = workspace_,
                    .task = problem_.task,
                    .rows = validator_.rows(),
                    .logits = problem_.logits,
                    .is_masked = is_masked_,
                    .models = models_,
                    .ranges = whole != nullptr ? whole->ranges : named_ranges(),
                    .vanished_slices = vanished_slices_};
  if (const i64 dropped = whole != nullptr ? whole->dropped_rows : validator_.dropped_rows()) {
    data.warnings.push_back(dropped_rows(dropped));
  }
  info_of(data.task).encode({problem_, validator_, labels_, predictions_, whole, data});
  for (std::size_t index = 0; index < data.models.size(); ++index) {
    ModelData& model = data.models[index];
    model.predicts = !predictions_[index].empty();
    for (const auto& [part, column] : summaries_[index]) model.summary[part] = column->view;
    for (const auto& [name, column] : named_[index]) model.columns[name] = column->view;
    if (samples_[index] != nullptr) model.samples = samples_[index]->view;
    if (const std::optional<ColumnStats> own = range_of_output(index)) {
      const CheckedColumn* column = output(index);
      const ColumnStats& stats = whole != nullptr ? *whole->outputs[index] : *own;
      if (predicts_numbers(problem_.task)) {
        model.predictions = column->view;
        model.predicted = stats;
      } else {
        model.scores = {column != nullptr ? workspace_.as_type(column->view, stats.type) : View{},
                        stats};
      }
    }
    choose_threshold(data, problem_.models[index].threshold, model);
  }
  if (weight_ != nullptr && whole != nullptr) {
    data.weights = weights_of(weight_->view, *whole->weights, whole->class_weights);
  } else if (weight_ != nullptr) {
    check_any_weight(problem_, weight_->stats);
    data.weights = weights_of(weight_->view, weight_->stats,
                              has_positive_class(data.task) && weight_->stats.min() > 0
                                  ? backend.class_weights(weight_->view, data.positive())
                                  : kernels::ClassWeightRange{});
  }
  data.has_counts = count_ != nullptr;
  if (data.has_counts) data.count = workspace_.keep(backend.integers(count_->view));
  if (data.has_counts) data.max_count = count_->stats.max();
  data.total_rows = count_rows(backend, data.rows, data.count);
  if (cluster_ != nullptr && scope_.clusters)
    data.clusters =
        number_clusters(backend, *cluster_, whole != nullptr ? &whole->clusters : nullptr);
  if (time_ != nullptr) data.time = {time_->view};
  if (time_ != nullptr && whole == nullptr)
    data.cut_time(TimeSample(backend, *time_).ends_of_periods());
  if (group_ != nullptr) data.groups = number_clusters(backend, *group_, groups);
  for (std::size_t index = 0; index < features_.size(); ++index) {
    const CheckedColumn& column = *features_[index];
    data.features.push_back({column.columns[0].name, {column.view, column.stats}, {}});
    if (problem_.features[index].categorical)
      data.features.back().categories =
          slice_by(backend, {&features_[index], 1}, "leave it out of `features`");
  }
  return data;
}

Slicing Preparation::slicing(i32 number) const {
  if (number == 0) return {{}, {SliceKey{}}, 1};
  const bool is_folds = number > std::ssize(slices_);
  Slicing slicing = slice_by(workspace_.backend(), is_folds ? folds_ : slices_[number - 1],
                             is_folds ? kFoldsAdvice : kSlicesAdvice);
  slicing.is_folds = is_folds;
  slicing.number = number;
  return slicing;
}

bool resamples_groups(const Problem& problem, const Bootstrap& settings) {
  return has_groups_to_resample(problem) && settings.resamples > 0 &&
         settings.scheme != Scheme::Stratified && settings.interval != Interval::Wilson &&
         settings.interval != Interval::DeLong;
}

Warning groups_warning(bool are_resampled) {
  if (are_resampled) {
    return {"groups_resampled",
            "whole groups were resampled, since the rows of a group are not independent; pass "
            "`cluster` to choose other units"};
  }
  return {"groups_not_resampled",
          "this method takes the rows of a group to be independent, so intervals other than those "
          "of group_auc may be too narrow"};
}

PreparedData prepare(Workspace& workspace, Problem problem, const Options& options) {
  const bool by_group = resamples_groups(problem, options.bootstrap);
  const bool warns = has_groups_to_resample(problem) && has_intervals(options.bootstrap);
  if (by_group) problem.rows.cluster = *problem.group;
  const Preparation preparation(workspace, problem, filter_of(options));
  PreparedData data = preparation.encode();
  gather_runs(data.models);
  for (i32 number = 0; number < preparation.slicings(); ++number)
    add_slicing(problem, preparation.slicing(number), data);
  if (warns) data.warnings.push_back(groups_warning(by_group));
  return data;
}

Warning dropped_rows(i64 rows) {
  return {"dropped_rows", cat("dropped ", counted(rows, "row"), " with missing values")};
}

ReportHeader describe(const PreparedData& data) {
  ReportHeader header{data.classes, {}, data.warnings};
  for (const ModelData& model : data.models) header.models.push_back({model.name, model.threshold});
  return header;
}

PreparedData data_without_rows(Workspace& workspace, const Problem& problem,
                               const InputSummary& whole, const ReportHeader& header,
                               std::vector<std::vector<SliceKey>> keys, Missing missing) {
  PreparedData data{.workspace = workspace,
                    .task = problem.task,
                    .rows = whole.rows,
                    .logits = problem.logits,
                    .is_masked = masks_labels(problem, missing),
                    .classes = header.classes,
                    .has_counts = problem.rows.count.has_value(),
                    .max_count = whole.max_count,
                    .total_rows = whole.total_rows,
                    .ranges = whole.ranges,
                    .warnings = header.warnings,
                    .vanished_slices = whole.vanished_slices};
  for (std::size_t index = 0; index < header.models.size(); ++index) {
    ModelData& model = data.models.emplace_back();
    model.name = header.models[index].name;
    model.index = static_cast<i32>(index);
    model.threshold = header.models[index].threshold;
    model.predicts = !problem.models[index].predictions.list.empty();
    if (!problem.summaries.empty()) {
      for (const auto& [part, columns] : problem.summaries[index].parts) model.summary[part];
    }
    for (const Columns* named : {&problem.rows.columns, &problem.models[index].columns}) {
      for (const Column& column : named->list) model.columns[column.name];
    }
    if (predicts_numbers(problem.task)) {
      model.predicted = whole.outputs[index].value_or(ColumnStats{});
    } else if (whole.outputs[index]) {
      model.scores = {{}, *whole.outputs[index]};
    }
  }
  gather_runs(data.models);
  if (problem.rows.time) {
    data.time.emplace();
    data.cut_time(whole.times.ends_of_periods());
  }
  if (whole.weights) {
    check_any_weight(problem, *whole.weights);
    data.weights = weights_of({}, *whole.weights, whole.class_weights);
  }
  // The summary stops counting the clusters once they are more than a few.
  if (problem.rows.cluster) data.clusters.emplace().size = std::ssize(whole.clusters);
  if (problem.group != nullptr) data.groups.emplace();
  for (i32 number = 0; number < std::ssize(keys); ++number) {
    const i64 size = std::ssize(keys[number]);
    const bool is_folds =
        number + 1 == std::ssize(keys) && (problem.rows.fold || problem.rows.repeat);
    add_slicing(problem, {{}, std::move(keys[number]), size, is_folds, number}, data);
  }
  return data;
}

}  // namespace bulkmetrics::host
