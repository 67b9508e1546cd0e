// Implements the out-of-core tasks that bring the rows of each group together.
#include <cmath>

#include "evaluate/groups.hpp"
#include "out_of_core/tasks.hpp"

namespace bulkmetrics::host {
namespace {

/// The rows that one block sends to one partition.
struct ShuffledRows {
  std::vector<i64> numbers;  // These count from the start of the whole input, for error messages.
  Bytes packed;

  BM_FIELDS(numbers, packed)
};

Batch take_rows(Backend& cpu, Batch batch, const std::vector<i64>& rows) {
  for (Column* column : batch.columns()) {
    Column taken = batch.allocate(column->type, std::ssize(rows)).named(column->name);
    cpu.copy(view_of_column(*column), rows.data(), view_of_column(taken));
    taken.categories = std::move(column->categories);
    *column = std::move(taken);
  }
  return batch;
}

}  // namespace

i64 ShuffleGroups::run(TaskContext& context, const Block& block) const {
  Backend& cpu = context.workspace.cpu();
  Batch batch = unpack(pack(context.workspace, batch_of(context, settings, block)));
  if (settings.resamples_groups) batch.rows.cluster.reset();
  // Ids replace the names of groups and clusters, of which every partition would get all.
  const std::vector<double> groups = row_ids(cpu, *batch.group);
  batch.group = Column(groups).named(batch.group->name);
  std::vector<double> clusters;
  if (std::optional<Column>& cluster = batch.rows.cluster) {
    clusters = row_ids(cpu, *cluster);
    cluster = Column(clusters).named(cluster->name);
  }

  std::vector<std::vector<i64>> rows_of(partitions);
  for (i64 row = 0; row < batch.size(); ++row) {
    const i64 id = std::isnan(groups[row]) ? row : static_cast<i64>(groups[row]);
    rows_of[kernels::hash_of_unit(id) % partitions].push_back(row);
  }
  for (std::vector<i64>& rows : rows_of) {
    Bytes& output = context.outputs.emplace_back();
    if (rows.empty()) continue;
    const Bytes packed = pack({cpu, kHost, cpu}, take_rows(cpu, batch, rows));
    for (i64& row : rows) row += block.first_row;
    output = to_bytes(ShuffledRows{std::move(rows), packed});
  }
  return batch.size();
}

JoinGroups::Reply JoinGroups::run(TaskContext& context, const i64& /*partition*/) const {
  std::vector<i64> numbers;
  std::vector<Batch> batches;
  for (const Bytes& input : context.inputs) {
    const auto some = from_bytes<ShuffledRows>(input);
    numbers.insert(numbers.end(), some.numbers.begin(), some.numbers.end());
    batches.push_back(unpack(some.packed));
  }
  context.outputs.emplace_back();
  if (batches.empty()) return {};
  Backend& cpu = context.workspace.cpu();
  Batch batch = concatenate(cpu, std::move(batches));
  batch.task = settings.task;
  const Problem problem = batch.problem();
  const Preparation preparation(context.workspace, problem, settings.filter, {.partial = true});
  if (preparation.input_summary().rows == 0) return {};
  context.outputs[0] = pack({cpu, kHost, cpu}, batch);
  Reply reply{.rows = batch.size(), .few_ids = preparation.few_group_ids()};
  if (!is_judged_by_group(problem)) return reply;

  PreparedData data = preparation.encode(&settings.whole);
  for (i32 number = 0; number < preparation.slicings(); ++number)
    data.slicings.push_back(preparation.slicing(number));
  try {
    reduce_to_groups(problem, metrics_named(metrics, data.task), settings.grading, data);
  } catch (const InputError& error) {
    if (!error.row()) throw;
    throw InputError(error.problem(), error.advice(), numbers[*error.row()]);
  }
  reply.groups = data.rows;
  for (const ModelData& model : data.models) reply.lacking_queries.push_back(model.lacking_queries);
  return reply;
}

}  // namespace bulkmetrics::host
