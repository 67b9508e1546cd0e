#include "evaluate/groups.hpp"

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "kernels/metrics/formula.hpp"
#include "kernels/metrics/means.hpp"

namespace bulkmetrics::host {
namespace {

/// An exponential gain above this grade could overflow the sums of DCG.
constexpr double kMaxExponentialGrade = 100;

}  // namespace

bool is_judged_by_group(const Problem& problem) {
  return problem.group != nullptr && problem.task != Task::Binary;
}

Groups::Groups(const Problem& problem, PreparedData& data)
    : data_(data),
      backend_(data.backend()),
      has_all_rows_(problem.size() == data.rows),
      size_(data.groups->size),
      grouping_(backend_.group_runs(data.groups->of_row, size_)),
      first_rows_(backend_.integers(view_of(grouping_.offsets.starts.data(), size_))) {
  if (grouping_.rows.data() != nullptr)
    backend_.copy(view_of(grouping_.rows), first_rows_.data(), view_of(first_rows_));
}

void Groups::judge(const std::deque<Metric>& metrics, kernels::Grading grading,
                   ModelData& model) const {
  data_.task == Task::Ranking ? rank(metrics, grading, model) : average(metrics, model);
}

void Groups::average(const std::deque<Metric>& metrics, ModelData& model) const {
  const Array<i64> own = model.samples ? backend_.integers(*model.samples) : Array<i64>();
  const Array<Sums> sums = backend_.sum(grouping_, {0, size_}, {.a = model.predictions.view},
                                        {.size = model.samples ? own.data() : data_.count}, {});
  const auto refuse_fewer_samples = [&](double least, const std::string& metric) {
    const View samples =
        column_of(dense(sums.data(), DataType::Float64, size_, kernels::kTerms), 0);
    const kernels::Rejected few = backend_.reject({samples, {.low = least}});
    if (few.count == 0) return;
    fail(cat(metric, " needs ", counted(static_cast<i64>(least), "sample"),
             " of every problem, and ", counted(few.count, "group"),
             few.count == 1 ? " has" : " have", " fewer"),
         "check `metrics` and `group`", first_rows_.fetch(few.first));
  };
  if (model.samples) refuse_fewer_samples(1, cat("model ", quote(model.name)));
  const auto values_by = [&](const kernels::MetricInfo& formula, double parameter) {
    return keep(backend_.apply_formula({&formula, parameter, false, sums.data()}, {{}}, size_));
  };
  for (const Metric& metric : metrics) {
    if (!metric.is<kernels::PassAtK>()) continue;
    refuse_fewer_samples(metric.parameter, metric.name);
    model.group_values[metric.name] = values_by(kernels::PassChance::info, metric.parameter);
  }
  model.predictions = values_by(kernels::RowMean::info, 0);
}

void Groups::rank(const std::deque<Metric>& metrics, kernels::Grading grading,
                  ModelData& model) const {
  if (metrics.empty()) return;
  if (grading.is_exponential) check_exponential_grades();
  kernels::QueryRequest request{model.scores->view, model.scores->stats, data_.labels(), grading};
  for (const Metric& metric : metrics)
    request.metrics.push_back({*metric.info->query, metric.parameter});
  kernels::QueryValues found = backend_.judge_queries(grouping_, request);
  const Cells by_lack{
      .rows = size_, .outer = view_of(found.lacks), .outer_cells = kernels::kQueryLacks};
  model.lacking_queries = backend_.count(by_lack, nullptr).to_host();
  const double* values = data_.workspace.keep(std::move(found.values));
  for (i64 index = 0; const Metric& metric : metrics)
    model.group_values[metric.name] = view_of(values + index++ * size_, size_);
}

void Groups::check_exponential_grades() const {
  const kernels::Rejected large = backend_.reject({data_.labels(), {.high = kMaxExponentialGrade}});
  if (large.count == 0) return;
  fail(cat("an exponential gain takes grades up to ", kMaxExponentialGrade,
           ", and the label column has ", counted(large.count, "larger one")),
       "use `gain=linear`", large.first);
}

void Groups::replace_rows() const {
  if (data_.weights) data_.weights->given = take_shared("weight", data_.weights->given);
  if (data_.clusters) take_shared("cluster", data_.clusters->of_row);
  if (data_.time) data_.time->of_row = take_shared("time", data_.time->of_row);
  if (data_.periods) take_shared("time", data_.periods->of_row);
  for (Slicing& slicing : data_.slicings) {
    if (slicing.is_whole()) continue;
    std::vector<std::string> names;
    for (const auto& entry : slicing.keys[0]) names.push_back(entry.first);
    take_shared(slicing.is_folds ? "fold" : "slice by " + quote_some(names), slicing.of_row);
  }
  for (Feature& feature : data_.features)
    feature.numbers.view = take_shared("feature " + quote(feature.name), feature.numbers.view);
  data_.keys = std::move(data_.groups->keys);
  count_groups_as_rows(size_, data_);
}

View Groups::keep(Array<double> values) const {
  return view_of(data_.workspace.keep(std::move(values)), size_);
}

View Groups::take_shared(const std::string& what, const View& of_row) const {
  const View of_group = data_.workspace.allocate(of_row.type, size_, 1);
  take_shared(what, of_row, of_group);
  return of_group;
}

void Groups::take_shared(const std::string& what, Array<i32>& codes) const {
  Array<i32> of_group(backend_.memory(), size_);
  take_shared(what, view_of(codes), view_of(of_group));
  codes = std::move(of_group);
}

void Groups::take_shared(const std::string& what, const View& of_row, const View& of_group) const {
  backend_.copy(of_row, first_rows_.data(), of_group);
  const kernels::Rejected odd = backend_.unlike(of_row, data_.groups->of_row, of_group);
  if (odd.count == 0) return;
  fail(cat("the rows of a group count as one, but they differ in their ", what),
       data_.task == Task::Mean
           ? "to average the rows themselves, pass `cluster` in place of `group`"
           : "check that `group` is the query",
       odd.first);
}

/// Once rows have been dropped, their numbers are no longer the caller's.
void Groups::fail(const std::string& problem, const char* advice, i64 row) const {
  throw InputError(problem, advice, has_all_rows_ ? std::optional(row) : std::nullopt);
}

void reduce_to_groups(const Problem& problem, const std::deque<Metric>& metrics,
                      kernels::Grading grading, PreparedData& data) {
  const Groups groups(problem, data);
  for (ModelData& model : data.models) {
    for (ModelData* run : model.runs()) groups.judge(metrics, grading, *run);
  }
  groups.replace_rows();
}

void count_groups_as_rows(i64 groups, PreparedData& data) {
  data.rows = data.total_rows = groups;
  data.rows_before = 0;
  data.count = nullptr;
  data.has_counts = false;
  data.max_count = 1;
  data.stored_labels = {};
  data.unit = "group";
  data.groups.reset();
  for (ModelData& model : data.models) {
    for (ModelData* run : model.runs()) run->scores.reset();
  }
}

void note_empty_queries(const PreparedData& data, const Plan& plan, Report& report) {
  using kernels::QueryKind;
  if (data.task != Task::Ranking || data.has_training_runs()) return;
  for (Result& result : std::span(report.results).first(plan.results.size)) {
    const std::vector<i64>& queries = data.models[result.model].lacking_queries;
    const auto note = [&](kernels::QueryLack lack, const char* what) {
      i64 count = 0;
      for (i64 lacks = 0; lacks < std::ssize(queries); ++lacks)
        count += (lacks & lack) != 0 ? queries[lacks] : 0;
      if (count > 0)
        append_note(result.note, cat(count, " of ", data.rows, " queries scored 0 ", what));
    };
    const QueryKind kind = *plan.estimands[result.quantity].metric->info->query;
    note(kind == QueryKind::Ndcg || kind == QueryKind::Dcg ? kernels::kLacksGain
                                                           : kernels::kLacksRelevant,
         "for having nothing relevant");
    note(kernels::kLacksRetrieved, "for retrieving nothing");
    if (result.value == 0 && result.slice == 0 && result.note.empty())
      append_note(result.note, "no query has a relevant item among those that count");
  }
}

}  // namespace bulkmetrics::host
