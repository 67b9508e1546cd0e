#include "out_of_core/footprint.hpp"

#include <algorithm>

#include "aggregate/condense_rule.hpp"
#include "kernels/metrics/probability.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics::host {
namespace {

double bytes_if(bool condition, double bytes) { return condition ? bytes : 0; }

/// Returns the number of items per row in the largest ranking that the options need.
double ranked_items(const Options& options, Task task, double columns) {
  const auto ranks = [](const Metric& part) {
    return part.source() == Source::Ranking || part.is<kernels::AdaptiveCalibrationError>();
  };
  double items = bytes_if(wants_figures(options) || options.metrics.empty(), columns);
  for (const std::string& name : options.metrics) {
    if (name == "all" || name == "roc_auc_ovo") return std::max(2 * (columns - 1), columns);
    if (name == "default" || parse_metric(name, task).find(ranks) != nullptr) items = columns;
  }
  return items;
}

/// The bytes of a row for one model's quantiles, and for the terms of its formulas where they are
/// held whole.
double bytes_of_terms(const Problem& problem, const Options& options) {
  const bool holds_terms =
      !problem.rows.slices.empty() || !is_worth_condensing(options.bootstrap, kInfinity);
  double most = 0;
  for (const std::string& name : options.metrics) {
    if (!is_one_metric(name)) continue;
    const Metric metric = parse_metric(name, problem.task);
    double bytes = bytes_if(metric.takes(Pass::ErrorQuantiles), 64);
    for (const Metric& part : metric.parts)
      bytes += part.takes(Pass::TermQuantiles)
                   ? 64
                   : bytes_if(part.takes(Pass::Terms) && holds_terms, 16);
    most = std::max(most, bytes);
  }
  return most;
}

/// Tells whether the job only counts pairs of one-byte classes, which needs no memory per row.
bool counts_bytes(const Problem& problem, const Options& options) {
  const Bootstrap& bootstrap = options.bootstrap;
  const std::vector<const Column*> columns = problem.columns();
  const bool rows_merge =
      bootstrap.resamples == 0 || (problem.models.size() == 1 && !bootstrap.keep_resamples &&
                                   bootstrap.scheme == Scheme::Poisson);
  return has_class_numbers(problem.task) && rows_merge &&
         std::ranges::none_of(options.metrics, spells_formula) &&
         options.missing == Missing::Error && !options.ignore_label &&
         columns.size() == 1 + problem.models.size() &&
         std::all_of(columns.begin(), columns.end(), [](const Column* column) {
           return size_of(column->type) == 1 && column->stride == 1;
         });
}

}  // namespace

Footprint footprint_of(const Problem& problem, const Options& options, bool on_gpu) {
  const Rows& rows = problem.rows;
  const Bootstrap& bootstrap = options.bootstrap;
  const bool resampled = bootstrap.resamples > 0;
  const bool binary = has_positive_class(problem.task);
  const bool multiclass = has_class_numbers(problem.task);
  const bool clustered =
      rows.cluster || rows.time || (resampled && binary && problem.group != nullptr);
  const auto models = static_cast<double>(problem.models.size());
  const auto slicings =
      static_cast<double>(rows.slices.size() + (rows.fold || rows.repeat ? 1 : 0));

  double input = 0;
  double uploaded = 0;
  for (const Column* column : problem.columns()) {
    input += static_cast<double>(size_of(column->type));
    uploaded +=
        bytes_if(on_gpu && column->device == kHost, static_cast<double>(size_of(column->type)));
  }
  if (counts_bytes(problem, options)) return {uploaded, input + uploaded, 0};

  double columns = 0;
  double score = 4;
  for (const Model& model : problem.models) {
    columns = std::max(columns, static_cast<double>(model.scores.list.size()));
    for (const Column& column : model.scores.list) {
      if (kernels::sorted_type(column.type) != DataType::Float32 || (multiclass && problem.logits))
        score = 8;
    }
  }

  // Encoding a row takes memory for its codes, numbers and groupings, and scratch to compute them.
  const double grouping = on_gpu ? 20 : 12;
  const double encoded =
      2 * static_cast<double>(problem.labels.size()) +
      bytes_if(options.missing != Missing::Error || options.ignore_label || rows.count,
               input + 16) +
      bytes_if(slicings > 0, 4 * slicings + 16 + grouping + bytes_if(resampled, input) +
                                 bytes_if(binary, 5 * (models - 1))) +
      bytes_if(rows.weight.has_value(), 16) + bytes_if(rows.count.has_value(), 32) +
      bytes_if(clustered, 64) + bytes_if(rows.time.has_value(), 32) +
      models * bytes_of_terms(problem, options) + bytes_if(problem.group != nullptr, 48) +
      bytes_if(resampled && bootstrap.scheme != Scheme::Poisson, 160) +
      models * (multiclass ? 32 + 2 * grouping + bytes_if(columns > 0, score * columns) : columns);

  const bool keyed = resampled && (!binary || models > 1 || clustered || rows.weight ||
                                   bootstrap.keep_resamples || bootstrap.scheme != Scheme::Poisson);
  const bool weighs = rows.weight || options.missing == Missing::Mask;
  const double payload =
      bytes_if(keyed, 8) + bytes_if(weighs, 8) + bytes_if(rows.count.has_value(), 8);
  // With a payload, a key may take 128 bits, and its lower half is then copied out.
  const double key =
      payload > 0 || (resampled && slicings > 0) ? 24 : (slicings > 0 || !binary ? 8 : score);
  const double sorting = key + bytes_if(on_gpu, std::min(key, 16.0));
  const double kept = payload + (resampled && !keyed ? 9 : 1);
  const double items = ranked_items(options, problem.task, columns);
  const double working = std::max(items * (sorting + models * kept), grouping);

  // The shuffle holds four copies of an item: as read, sorted, copied to the host and written.
  const double partition_item = 4 * (score + 1 + payload) + sorting + 24;
  return {uploaded + encoded + working,
          input + uploaded + encoded + std::max(items * partition_item, grouping), partition_item};
}

}  // namespace bulkmetrics::host
