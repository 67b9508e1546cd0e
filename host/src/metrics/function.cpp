#include "metrics/function.hpp"

#include <numeric>

#include "metrics/evaluator.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {
namespace {

/// Hands the rows to the caller's function, with the engine's own counts as their weights.
class FunctionEvaluator final : public HostEvaluator {
 public:
  explicit FunctionEvaluator(const EvaluatorContext& context)
      : HostEvaluator(context),
        metric_(*context.metrics[0]),
        model_(context.model),
        advance_(context.advance),
        backend_(design.data.backend()),
        starts_(design.by_slice().offsets.starts.to_host()),
        order_(design.by_slice().rows.to_host()) {
    if (!order_.empty()) return;
    order_.resize(design.data.rows);
    std::iota(order_.begin(), order_.end(), 0);
  }

  i64 cells_per_slice() const override { return 1; }

 private:
  ValueAt tally(Range slices, const Resampling& resampling) override {
    std::vector<double> values;
    for (i64 slice = slices.begin; slice < slices.end; ++slice) {
      add_values(slice, resampling, values, [&] {
        if (!advance_ || !resampling.is_random() || resampling.kind == DrawKind::Jackknife) return;
        advance_(static_cast<double>(values.size()) /
                 static_cast<double>(slices.size() * resampling.resamples));
      });
    }
    return [values = std::move(values), lanes = resampling.resamples](const Estimand& /*estimand*/,
                                                                      i64 slice, i64 lane) {
      return Value{values[slice * lanes + lane], "the function gave no number"};
    };
  }

  void add_values(i64 slice, const Resampling& resampling, std::vector<double>& values,
                  const std::function<void()>& report) {
    constexpr i64 kResamplesInCall = 8;
    const PreparedData& data = design.data;
    const std::span<const i64> rows =
        std::span(order_).subspan(starts_[slice], starts_[slice + 1] - starts_[slice]);
    const Array<i64> uploaded(backend_.memory(), std::vector(rows.begin(), rows.end()));
    FunctionRows call{
        metric_.name, model_.name, name_of(design.slicing.keys[slice]), {}, std::ssize(rows)};
    if (has_class_numbers(data.task)) call.classes = data.classes;
    call.are_scores = model_.scores.has_value();
    call.labels = fetch(data.labels(), uploaded);
    call.outputs =
        fetch(call.are_scores ? model_.scores->view : data.predictions(model_), uploaded);

    Units units = design.units(resampling);
    std::vector<double> weights =
        fetch(view_of(std::exchange(units.weight, nullptr), data.rows), uploaded);
    weights.resize(rows.size(), design.scale());
    Workspace host(data.workspace.cpu(), kHost, data.workspace.cpu());
    const View counts = counts_of(rows, units, resampling, host);
    for (Range lanes; lanes.end < resampling.resamples; report()) {
      lanes = {lanes.end, std::min(lanes.end + kResamplesInCall, resampling.resamples)};
      call.weights.clear();
      for (i64 lane = lanes.begin; lane < lanes.end; ++lane) {
        for (i64 row = 0; row < call.rows; ++row)
          call.weights.push_back(counts.number(row, lane) * design.unscale(weights[row]));
      }
      std::ranges::copy(metric_.function(call), std::back_inserter(values));
    }
  }

  std::vector<double> fetch(const View& all, const Array<i64>& rows) const {
    if (all.data == nullptr) return {};
    const Array<double> some(backend_.memory(), rows.size() * all.columns);
    backend_.copy(all, rows.data(), view_of(some.data(), rows.size(), all.columns));
    return some.to_host();
  }

  /// The count of each row in each resample, which is the weight of a cell that has only that row.
  View counts_of(std::span<const i64> rows, const Units& units, const Resampling& resampling,
                 Workspace& host) const {
    const i64 lanes = resampling.resamples;
    const View counts = host.allocate(design.data.has_counts ? DataType::Float64 : DataType::UInt8,
                                      std::ssize(rows), lanes);
    const i64 step = std::max<i64>(backend_.batch_cells() / (4 * lanes), 1);
    for (Range some; some.end < counts.rows;) {
      some = {some.end, std::min(some.end + step, counts.rows)};
      std::vector<i64> starts(some.size() + 1);
      std::iota(starts.begin(), starts.end(), 0);
      const Grouping each_row{
          {backend_.memory(), std::vector(rows.begin() + some.begin, rows.begin() + some.end)},
          {backend_.memory(), starts}};
      const std::vector<Sums> sums =
          backend_.sum(each_row, {0, some.size()}, {}, units, resampling).to_host();
      constexpr i64 kStride = sizeof(Sums);
      host.backend().copy(
          {sums.data(), DataType::Float64, some.size(), lanes, lanes * kStride, kStride}, nullptr,
          rows_of(counts, some));
    }
    return counts;
  }

  const Metric& metric_;
  ModelData& model_;
  std::function<void(double)> advance_;
  Backend& backend_;
  std::vector<i64> starts_;
  std::vector<i64> order_;  // The rows in the order of their slices.
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_function(const EvaluatorContext& context) {
  return std::make_unique<FunctionEvaluator>(context);
}

}  // namespace bulkmetrics::host
