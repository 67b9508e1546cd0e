#include "storage/batch.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "prepare/clusters.hpp"
#include "prepare/input_summary.hpp"
#include "storage/archive.hpp"

namespace bulkmetrics::host {
namespace {

struct Packed {
  Batch batch;
  Bytes data;  // The columns lie end to end, so that those of a matrix are evenly spaced.

  BM_FIELDS(batch, data)
};

i64 padded_bytes(const Column& column) {
  return kernels::divide_up(column.size * size_of(column.type), 8) * 8;
}

void point_at(const void* data, Column& column) {
  column.data = data;
  column.stride = size_of(column.type);
  column.device = kHost;
}

/// Returns the smallest type that holds the values. Floats and uint64 are narrowed only in labels,
/// since joining a narrowed batch to one that was not would change the column's type or values.
DataType narrowest(Backend& backend, const View& view, bool labels) {
  const bool keeps_type = !labels && (is_floating(view.type) || view.type == DataType::UInt64);
  if (keeps_type || size_of(view.type) == 1) return view.type;
  const ColumnStats stats = backend.column_stats(view);
  if (is_floating(view.type))
    return !stats.has_nan() && stats.is_zeros_and_ones() ? DataType::Int8 : view.type;
  for (const DataType type : {DataType::Int8, DataType::Int16, DataType::Int32}) {
    const auto reach = static_cast<double>(i64{1} << (8 * size_of(type) - 1));
    if (size_of(type) < size_of(view.type) && stats.min() >= -reach && stats.max() < reach)
      return type;
  }
  return view.type;
}

/// Writes the view's numbers, as `target.type`, to dense host memory.
void copy_out(Workspace& workspace, const View& view, const View& target) {
  Backend& backend = workspace.backend();
  const bool as_it_is = view.type == target.type && view.is_dense();
  if (!as_it_is && workspace.device() == kHost) return backend.copy(view, nullptr, target);
  const View source = as_it_is ? view : workspace.allocate(target.type, view.rows, 1);
  if (!as_it_is) backend.copy(view, nullptr, source);
  backend.memory().download(const_cast<void*>(target.data), source.data,
                            view.rows * size_of(target.type));
}

DataType common_type(DataType a, DataType b) {
  if (a == b) return a;
  const auto is_exact = [](DataType type) {
    return !is_floating(type) && type != DataType::UInt64;
  };
  return is_exact(a) && is_exact(b) ? DataType::Int64 : DataType::Float64;
}

CheckedColumn checked_on(Backend& cpu, const Column& column) {
  return {"", {&column, 1}, view_of_column(column), cpu.column_stats(view_of_column(column))};
}

/// Joins cluster or group columns as ids that depend only on the value, so that batches agree.
void join_ids(Backend& cpu, const std::vector<Column*>& columns, Column& joined) {
  auto* target = static_cast<double*>(const_cast<void*>(joined.data));
  for (const Column* column : columns)
    target = std::ranges::copy(row_ids(cpu, *column), target).out;
}

/// Joins the columns under one list of categories. A number becomes the category that spells it.
void join_categories(Backend& cpu, const std::vector<Column*>& columns, Column& joined) {
  std::map<std::string, i32> places;
  std::vector<std::string> names;
  auto* target = static_cast<i32*>(const_cast<void*>(joined.data));
  for (const Column* column : columns) {
    const CheckedColumn checked = checked_on(cpu, *column);
    const Distinct values = distinct_values(cpu, checked, kMaxCodes, "");
    std::vector<i32> codes;
    for (const auto& name : values.names) {
      if (name && places.emplace(*name, names.size()).second) names.push_back(*name);
      codes.push_back(name ? places[*name] : -1);
    }
    const Array<i32> encoded = encode(cpu, checked.view, checked.stats, values.ordinals, codes);
    cpu.memory().download(target, encoded.data(), column->size * size_of(DataType::Int32));
    target += column->size;
  }
  joined.categories = std::move(names);
}

enum class Join : u8 { AsNumbers, AsCategories, AsIds };

/// Sets the type of `joined`, a column of `all`, so that its distinct values stay distinct.
Join choose_type(Backend& cpu, const Batch& all, const std::vector<Column*>& parts,
                 Column& joined) {
  const auto is = [&](const std::optional<Column>& role) { return role && &*role == &joined; };
  const bool ids = is(all.rows.cluster) || is(all.group);
  bool names = ids || is(all.rows.fold) || is(all.rows.repeat);
  for (const Columns& crossed : all.rows.slices) {
    for (const Column& column : crossed.list) names = names || &column == &joined;
  }
  std::size_t named = 0;
  for (const Column* part : parts) {
    joined.type = common_type(joined.type, part->type);
    named += part->categories ? 1 : 0;
  }
  bool rounds = false;
  for (const Column* part : parts) {
    if (joined.type != DataType::Float64 || is_floating(part->type)) continue;
    const ColumnStats stats = cpu.column_stats(view_of_column(*part));
    if (!names) require_float64(stats);
    rounds = rounds || exceeds_float64(stats);
  }
  if (named == 0 && !rounds) return Join::AsNumbers;
  const bool as_ids = ids && named < parts.size();
  joined.type = as_ids ? DataType::Float64 : DataType::Int32;
  return as_ids ? Join::AsIds : Join::AsCategories;
}

std::vector<std::string> names_of(const std::vector<Column>& columns, std::size_t min_size) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns)
    names.push_back(columns.size() < min_size ? "" : column.name);
  return names;
}

}  // namespace

Batch::Batch(const Problem& problem)
    : task(problem.task),
      labels(problem.labels.begin(), problem.labels.end()),
      models(problem.models.begin(), problem.models.end()),
      rows(problem.rows),
      logits(problem.logits),
      classes(problem.classes.begin(), problem.classes.end()),
      positive(problem.positive),
      summaries(problem.summaries.begin(), problem.summaries.end()) {
  if (problem.group != nullptr) group = *problem.group;
}

Problem Batch::problem() const {
  return {task, labels,   models, rows, logits, classes, positive, group ? &*group : nullptr,
          {},   summaries};
}

std::vector<Column*> Batch::columns() {
  std::vector<Column*> all;
  for_each_column(*this, [&](Column& column) { all.push_back(&column); });
  if (group) all.push_back(&*group);
  return all;
}

i64 Batch::bytes_per_row() const {
  i64 bytes = group ? size_of(group->type) : 0;
  for_each_column(*this, [&](const Column& column) { bytes += size_of(column.type); });
  return bytes;
}

void Batch::narrow(Range range) {
  const i64 all = size();
  for (Column* column : columns()) {
    if (column->size != all) {
      throw InputError(cat(column->name.empty() ? "a column" : "column " + quote(column->name),
                           " has ", counted(column->size, "row"), " but the labels have ", all));
    }
    if (column->data != nullptr) column->data = view_of_column(*column).address(range.begin, 0);
    column->size = range.size();
  }
}

Batch Batch::shape() const {
  Batch shape = *this;
  shape.storage.clear();
  for (Column* column : shape.columns())
    *column = Column(nullptr, 0, column->type).named(column->name);
  return shape;
}

Column Batch::allocate(DataType type, i64 size) {
  return {storage.emplace_back(Bytes::allocate(size * size_of(type))).data(), size, type};
}

void check_same_shape(const Batch& first, const Batch& other) {
  const auto require = [&](const std::string& what, const auto& of) {
    if (of(first) != of(other)) throw InputError(cat("the batches differ in their ", what));
  };
  require("task", [](const Batch& batch) { return batch.task; });
  require("label columns", [](const Batch& batch) { return names_of(batch.labels, 2); });
  require("classes", [](const Batch& batch) { return std::tie(batch.classes, batch.positive); });
  require("use of logits", [](const Batch& batch) { return batch.logits; });
  require("models", [](const Batch& batch) { return batch.models.size(); });
  for (std::size_t index = 0; index < other.models.size(); ++index) {
    require("models, or the order of those", [index](const Batch& batch) {
      const Model& model = batch.models[index];
      return std::tuple(model.name, model.training_run, names_of(model.scores.list, 2),
                        names_of(model.predictions.list, 2), names_of(model.columns.list, 1));
    });
    require("thresholds", [index](const Batch& batch) { return batch.models[index].threshold; });
  }
  require("slices, or the order of those", [](const Batch& batch) {
    std::vector<std::vector<std::string>> names;
    for (const Columns& crossed : batch.rows.slices) names.push_back(names_of(crossed.list, 1));
    return names;
  });
  require("columns for formulas",
          [](const Batch& batch) { return names_of(batch.rows.columns.list, 1); });
  require("groups", [](const Batch& batch) { return batch.group.has_value(); });
  for (const auto& [role, column] : kRowColumns)
    require(cat(role, "s"),
            [member = column](const Batch& batch) { return (batch.rows.*member).has_value(); });
}

void add_counts(Batch& batch) {
  static constexpr u8 kOnce = 1;
  if (batch.rows.count) return;
  batch.rows.count = Column(&kOnce, batch.size());
  batch.rows.count->stride = 0;
}

void widen(Batch& shape, Batch batch) {
  const std::vector<Column*> columns = batch.columns();
  for (std::size_t index = 0; Column * column : shape.columns())
    column->type = common_type(column->type, columns[index++]->type);
}

Bytes pack(const Workspace& workspace, Batch batch) {
  std::set<const Column*> scores;  // Scores keep their type, since thresholds are rounded to it.
  for (const Model& model : batch.models) {
    for (const Column& column : model.scores.list) scores.insert(&column);
  }
  const auto home_of = [&](const Column& column) {
    return column.device == kHost ? Workspace(workspace.cpu(), kHost, workspace.cpu())
                                  : workspace.fresh();
  };
  Packed packed{batch, {}};
  const std::vector<Column*> sources = batch.columns();
  const std::vector<Column*> targets = packed.batch.columns();
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const Column& source = *sources[index];
    if (!scores.contains(&source))
      targets[index]->type =
          narrowest(home_of(source).backend(), view_of_column(source), index < batch.labels.size());
    packed.data.size += padded_bytes(*targets[index]);
  }

  // The data comes last, and is written straight into its place.
  Bytes bytes = to_bytes(packed);
  std::byte* place = bytes.writable() + bytes.size - packed.data.size;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const Column& target = *targets[index];
    std::fill_n(place + padded_bytes(target) - 8, 8, std::byte{0});
    Workspace home = home_of(*sources[index]);
    copy_out(home, view_of_column(*sources[index]), dense(place, target.type, target.size));
    place += padded_bytes(target);
  }
  return bytes;
}

Bytes in_current_format(const Bytes& packed, i64 format) {
  if (format == kFormat) return packed;
  auto old = from_bytes<Packed>(packed, format);
  // Formats 2 and 3 kept the true class's rank as two more columns of predictions.
  for (std::size_t model = 0; model < old.batch.models.size(); ++model) {
    std::vector<Column>& columns = old.batch.models[model].predictions.list;
    if (!has_class_numbers(old.batch.task) || columns.size() != 3) continue;
    old.batch.summaries.resize(old.batch.models.size());
    old.batch.summaries[model].parts[SummaryPart::TrueClassRank] = {columns[1], columns[2]};
    columns.resize(1);
  }
  return to_bytes(old);
}

Batch unpack(const Bytes& packed) {
  auto [batch, data] = from_bytes<Packed>(packed);
  i64 used = 0;
  for (Column* column : batch.columns()) {
    if (column->size < 0 || column->size > data.size || used + padded_bytes(*column) > data.size)
      throw InputError("the saved rows are damaged");
    point_at(data.data() + used, *column);
    used += padded_bytes(*column);
  }
  batch.storage = {data};
  return std::move(batch);
}

std::vector<double> row_ids(Backend& cpu, const Column& column) {
  const CheckedColumn checked = checked_on(cpu, column);
  const Array<u64> ordinals = distinct_ordinals(cpu, checked);
  return look_up(cpu, number_ids(cpu, checked, ordinals).of_row,
                 ids_of(checked, ordinals.to_host()))
      .to_host();
}

Batch concatenate(Backend& cpu, std::vector<Batch> batches) {
  if (batches.size() == 1) return std::move(batches[0]);
  Batch all = batches[0].shape();
  const std::vector<Column*> joined = all.columns();
  std::vector<std::vector<Column*>> parts(joined.size());
  i64 size = 0;
  for (Batch& batch : batches) {
    size += batch.size();
    for (std::size_t model = 0; model < batch.summaries.size(); ++model)
      cover(all.summaries[model].range, batch.summaries[model].range);
    for (std::size_t index = 0; Column * column : batch.columns()) parts[index++].push_back(column);
  }
  i64 bytes = 0;
  std::vector<Join> ways;
  for (Column* column : joined) {
    column->size = size;
    ways.push_back(choose_type(cpu, all, parts[ways.size()], *column));
    bytes += padded_bytes(*column);
  }

  const std::byte* place = all.storage.emplace_back(Bytes::allocate(bytes)).data();
  Workspace host(cpu, kHost, cpu);
  for (std::size_t index = 0; index < joined.size(); place += padded_bytes(*joined[index++])) {
    Column& column = *joined[index];
    point_at(place, column);
    if (ways[index] != Join::AsNumbers) {
      (ways[index] == Join::AsIds ? join_ids : join_categories)(cpu, parts[index], column);
      continue;
    }
    for (i64 row = 0; const Column* part : parts[index]) {
      copy_out(host, view_of_column(*part),
               dense(view_of_column(column).address(row, 0), column.type, part->size));
      row += part->size;
    }
  }
  return all;
}

}  // namespace bulkmetrics::host
