#include "evaluate/groups.hpp"

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "evaluate/in_memory.hpp"
#include "metrics/formula.hpp"

namespace bulkmetrics::host {

namespace {

void sort_parts(const Metric& metric, std::deque<Metric>& built_in,
                std::map<std::string, std::string>& formulas) {
  if (metric.is_formula()) {
    for (const Metric& part : metric.parts) sort_parts(part, built_in, formulas);
  } else if (metric.info->pass == Pass::Terms || metric.info->pass == Pass::GroupMeans) {
    formulas[metric.name] = metric.info->pass == Pass::Terms ? metric.name : metric.text;
  } else {
    built_in.push_back(metric);
  }
}

}  // namespace

bool is_judged_by_group(const Problem& problem) {
  return problem.group != nullptr && info_of(problem.task).reduction;
}

Groups::Groups(const Problem& problem, PreparedData& data)
    : data(data),
      backend(data.backend()),
      size(data.groups->size),
      grouping(backend.group_runs(data.groups->of_row, size)),
      first_rows(backend.integers(view_of(grouping.offsets.starts.data(), size))),
      has_all_rows_(problem.size() == data.rows) {
  if (grouping.rows.data() != nullptr)
    backend.copy(view_of(grouping.rows), first_rows.data(), view_of(first_rows));
}

void Groups::judge(const std::deque<Metric>& metrics, kernels::Grading grading,
                   ModelData& model) const {
  std::deque<Metric> built_in;
  std::map<std::string, std::string>
      formulas;  // The text that each group computes for a part of this name.
  for (const Metric& metric : metrics) sort_parts(metric, built_in, formulas);
  if (!formulas.empty()) judge_formulas(formulas, model);
  info_of(data.task).reduction->judge(*this, built_in, grading, model);
}

/// The rows of a group share their weight, which is applied later. A sample that a model lacks
/// counts 0 times.
void Groups::judge_formulas(const std::map<std::string, std::string>& formulas,
                            ModelData& model) const {
  const Array<i64> samples = model.samples ? backend.integers(*model.samples) : Array<i64>();
  const i64* counts = std::exchange(data.count, model.samples ? samples.data() : data.count);
  const Slicing by_group{backend.decode(view_of(data.groups->of_row)), {}, size};
  SamplingDesign design(data, by_group, {.resamples = 0}, false);
  InMemoryAggregator aggregator;
  for (const auto& [name, text] : formulas)
    model.group_values[name] = keep(values_by_slice(aggregator, design, model, text));
  data.count = counts;
}

void Groups::replace_rows() const {
  if (data.weights) data.weights->given = take_shared("weight", data.weights->given);
  if (data.clusters) take_shared("cluster", data.clusters->of_row);
  if (data.time) data.time->of_row = take_shared("time", data.time->of_row);
  if (data.periods) take_shared("time", data.periods->of_row);
  for (Slicing& slicing : data.slicings) {
    if (slicing.is_whole()) continue;
    std::vector<std::string> names;
    for (const auto& entry : slicing.keys[0]) names.push_back(entry.first);
    take_shared(slicing.is_folds ? "fold" : "slice by " + quote_some(names), slicing.of_row);
  }
  for (Feature& feature : data.features)
    feature.numbers.view = take_shared("feature " + quote(feature.name), feature.numbers.view);
  data.keys = std::move(data.groups->keys);
  count_groups_as_rows(size, data);
}

View Groups::keep(Array<double> values) const {
  return view_of(data.workspace.keep(std::move(values)), size);
}

View Groups::take_shared(const std::string& what, const View& of_row) const {
  const View of_group = data.workspace.allocate(of_row.type, size, 1);
  take_shared(what, of_row, of_group);
  return of_group;
}

void Groups::take_shared(const std::string& what, Array<i32>& codes) const {
  Array<i32> of_group(backend.memory(), size);
  take_shared(what, view_of(codes), view_of(of_group));
  codes = std::move(of_group);
}

void Groups::take_shared(const std::string& what, const View& of_row, const View& of_group) const {
  backend.copy(of_row, first_rows.data(), of_group);
  const kernels::Rejected odd = backend.unlike(of_row, data.groups->of_row, of_group);
  if (odd.count == 0) return;
  fail(cat("the rows of a group count as one, but they differ in their ", what),
       info_of(data.task).reduction->advice, odd.first);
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

}  // namespace bulkmetrics::host
