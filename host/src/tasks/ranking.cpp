// Each row is an item of a query, with a grade of relevance. Each query counts once.
#include "evaluate/groups.hpp"
#include "tasks/tasks.hpp"

namespace bulkmetrics::host {
namespace {

/// An exponential gain above this grade could overflow the sums of DCG.
constexpr double kMaxExponentialGrade = 100;

void encode_grades(const LabelEncoder& encoder) {
  keep_numbers(encoder);
  if (std::ranges::count(encoder.data.warnings, "dropped_rows", &Warning::code) == 0) return;
  encoder.data.warnings.push_back({"dropped_items",
                                   "dropping items can flatter a ranking; give those that were not "
                                   "retrieved a score of -inf"});
}

void check_exponential_grades(const Groups& groups) {
  const kernels::Rejected large =
      groups.backend.reject({groups.data.labels(), {.high = kMaxExponentialGrade}});
  if (large.count == 0) return;
  groups.fail(cat("an exponential gain takes grades up to ", kMaxExponentialGrade,
                  ", and the label column has ", counted(large.count, "larger one")),
              "use `gain=linear`", large.first);
}

void judge_queries(const Groups& groups, const std::deque<Metric>& metrics,
                   kernels::Grading grading, ModelData& model) {
  if (metrics.empty()) return;
  if (grading.is_exponential) check_exponential_grades(groups);
  kernels::QueryRequest request{model.scores->view, model.scores->stats, groups.data.labels(),
                                groups.data.groups->of_row.data(), grading};
  for (const Metric& metric : metrics)
    request.metrics.push_back({*metric.info->query, metric.parameter});
  kernels::QueryValues found = groups.backend.judge_queries(groups.grouping, request);
  const Cells by_lack{
      .rows = groups.size, .outer = view_of(found.lacks), .outer_cells = kernels::kQueryLacks};
  model.lacking_queries = groups.backend.count(by_lack, nullptr).to_host();
  const double* values = groups.data.workspace.keep(std::move(found.values));
  for (i64 index = 0; const Metric& metric : metrics)
    model.group_values[metric.name] = view_of(values + index++ * groups.size, groups.size);
}

/// Adds to the whole data's results how many queries could only score 0.
void note_empty_queries(const PreparedData& data, const Plan& plan, Report& report) {
  using kernels::QueryKind;
  if (data.has_training_runs()) return;
  for (Result& result : std::span(report.results).first(plan.results.size)) {
    const std::vector<i64>& queries = data.models[result.model].lacking_queries;
    const auto note = [&](kernels::QueryLack lack, const char* what) {
      i64 count = 0;
      for (i64 lacks = 0; lacks < std::ssize(queries); ++lacks)
        count += (lacks & lack) != 0 ? queries[lacks] : 0;
      if (count > 0)
        append_note(result.note, cat(count, " of ", data.rows, " queries scored 0 ", what));
    };
    const std::optional<QueryKind> kind = plan.estimands[result.quantity].metric->info->query;
    if (!kind) continue;
    note(kind == QueryKind::Ndcg || kind == QueryKind::Dcg ? kernels::kLacksGain
                                                           : kernels::kLacksRelevant,
         "for having nothing relevant");
    note(kernels::kLacksRetrieved, "for retrieving nothing");
    if (result.value == 0 && result.slice == 0 && result.note.empty())
      append_note(result.note, "no query has a relevant item among those that count");
  }
}

}  // namespace

const TaskInfo& ranking_task() {
  static const TaskInfo kInfo{
      .name = "ranking",
      .labels = Labels::Number,
      .outputs = Outputs::ItemScores,
      .outputs_advice = "a ranking takes `score`",
      .predicts_labels = false,
      .arguments = {"lower_is_better", "group", "gain", "relevant_from"},
      .default_metrics =
          [](const PreparedData&) {
            return Names{"ndcg@10", "mrr", "map"};
          },
      .search_metric = "ndcg@10",
      .metric_aliases = {{"average_precision", "map"}},
      .to_problem =
          [](const Input& input) {
            const auto& [grades, models, queries, rows] = std::get<Retrieval>(input);
            return Problem{.task = Task::Ranking,
                           .labels = {&grades, 1},
                           .models = models,
                           .rows = rows,
                           .group = &queries};
          },
      .to_input = [](const Problem& of) -> Input {
        return Retrieval{of.label(), of.model_list(), of.group_column().value_or(Column()),
                         of.rows};
      },
      .encode = encode_grades,
      .reduction = {{"queries", "check that `group` is the query", judge_queries,
                     note_empty_queries}},
  };
  return kInfo;
}

}  // namespace bulkmetrics::host
