#include "evaluate/groups.hpp"

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "kernels/metrics/formula.hpp"
#include "kernels/metrics/means.hpp"

namespace bulkmetrics::host {
namespace {

/// An exponential gain above this grade could overflow the sums of DCG.
constexpr double kMaxExponentialGrade = 100;

class Groups {
 public:
  Groups(const Problem& problem, PreparedData& data)
      : data_(data),
        backend_(data.backend()),
        has_all_rows_(problem.size() == data.rows),
        size_(data.groups->size),
        grouping_(backend_.group_runs(data.groups->of_row, size_)),
        first_rows_(backend_.integers(view_of(grouping_.offsets.starts.data(), size_))) {
    if (grouping_.rows.data() != nullptr)
      backend_.copy(view_of(grouping_.rows), first_rows_.data(), view_of(first_rows_));
  }

  void average(const Plan& plan, ModelData& model) const {
    const Array<Sums> sums = backend_.sum(grouping_, {0, size_}, {.a = model.predictions.view},
                                          {.size = data_.count}, {});
    const auto values_by = [&](const kernels::MetricInfo& formula, double parameter) {
      return keep(backend_.apply_formula({&formula, parameter, false, sums.data()}, {{}}, size_));
    };
    for (const Metric& metric : plan.metrics) {
      if (!metric.is<kernels::PassAtK>()) continue;
      const View samples =
          column_of(dense(sums.data(), DataType::Float64, size_, kernels::kTerms), 0);
      if (const kernels::Rejected few = backend_.reject({samples, {.low = metric.parameter}});
          few.count > 0) {
        fail(cat(metric.name, " needs ", metric.parameter, " samples of every problem, and ",
                 counted(few.count, "group"), few.count == 1 ? " has" : " have", " fewer"),
             "check `metrics` and `group`", first_rows_.fetch(few.first));
      }
      model.group_values[metric.name] = values_by(kernels::PassChance::info, metric.parameter);
    }
    model.predictions = values_by(kernels::RowMean::info, 0);
  }

  void rank(const Plan& plan, const Options& options, ModelData& model) const {
    kernels::QueryRequest request{model.scores->view,
                                  model.scores->stats,
                                  data_.labels(),
                                  {options.gain == Gain::Exponential, options.relevant_from}};
    for (const Metric& metric : plan.metrics)
      request.metrics.push_back({*metric.info->query, metric.parameter});
    kernels::QueryValues found = backend_.judge_queries(grouping_, request);
    model.lacking_queries =
        backend_
            .count(
                {.rows = size_, .outer = view_of(found.lacks), .outer_cells = kernels::kQueryLacks},
                nullptr)
            .to_host();
    const double* values = data_.workspace.keep(std::move(found.values));
    for (i64 index = 0; const Metric& metric : plan.metrics)
      model.group_values[metric.name] = view_of(values + index++ * size_, size_);
    model.scores.reset();
  }

  void check_exponential_grades() const {
    const kernels::Rejected large =
        backend_.reject({data_.labels(), {.high = kMaxExponentialGrade}});
    if (large.count == 0) return;
    fail(cat("an exponential gain takes grades up to ", kMaxExponentialGrade,
             ", and the label column has ", counted(large.count, "larger one")),
         "use `gain=linear`", large.first);
  }

  /// Gives each group the weight, cluster and slices that its rows share.
  void replace_rows() const {
    if (data_.weights) {
      Array<double> weights(backend_.memory(), size_);
      take_shared("weight", data_.weights->given, view_of(weights));
      data_.weights->given = keep(std::move(weights));
    }
    if (data_.clusters) take_shared("cluster", data_.clusters->of_row);
    for (Slicing& slicing : data_.slicings) {
      if (slicing.is_whole()) continue;
      std::vector<std::string> names;
      for (const auto& entry : slicing.keys[0]) names.push_back(entry.first);
      take_shared(slicing.is_folds ? "fold" : "slice by " + quote_some(names), slicing.of_row);
    }
    data_.rows = data_.total_rows = size_;
    data_.count = nullptr;
    data_.has_counts = false;
    data_.max_count = 1;
    data_.stored_labels = {};
    data_.unit = "group";
  }

 private:
  View keep(Array<double> values) const {
    return view_of(data_.workspace.keep(std::move(values)), size_);
  }

  void take_shared(const std::string& what, Array<i32>& codes) const {
    Array<i32> of_group(backend_.memory(), size_);
    take_shared(what, view_of(codes), view_of(of_group));
    codes = std::move(of_group);
  }

  void take_shared(const std::string& what, const View& of_row, const View& of_group) const {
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
  [[noreturn]] void fail(const std::string& problem, const char* advice, i64 row) const {
    throw InputError(problem, advice, has_all_rows_ ? std::optional(row) : std::nullopt);
  }

  PreparedData& data_;
  Backend& backend_;
  bool has_all_rows_;
  i64 size_;
  Grouping grouping_;
  Array<i64> first_rows_;
};

}  // namespace

bool is_judged_by_group(const Problem& problem) {
  return problem.group != nullptr && problem.task != Task::Binary;
}

void reduce_to_groups(const Problem& problem, const Options& options, const Plan& plan,
                      PreparedData& data) {
  const Groups groups(problem, data);
  if (data.task == Task::Ranking && data.rows < problem.size()) {
    data.warnings.push_back({"dropped_items",
                             "dropping items can flatter a ranking; give those that were not "
                             "retrieved a score of -inf"});
  }
  if (data.task == Task::Ranking && options.gain == Gain::Exponential)
    groups.check_exponential_grades();
  for (ModelData& model : data.models)
    data.task == Task::Ranking ? groups.rank(plan, options, model) : groups.average(plan, model);
  groups.replace_rows();
  data.groups.reset();
}

void note_empty_queries(const PreparedData& data, const Plan& plan, Report& report) {
  using kernels::QueryKind;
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
  }
}

}  // namespace bulkmetrics::host
