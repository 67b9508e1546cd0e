// Times each stage and the whole job on each back end, with the data already in its memory.
//
//   bulkmetrics_bench [Google Benchmark flags] [ROWS [RESAMPLES [SHARE OF POSITIVES]]]
//
// Every result is checked before it is timed, and a wrong one fails the run. The reference is too
// slow for more than two million rows, so past that the CPU back end gives the expected values.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>
#include <optional>
#include <random>

#include "bench/gpu/cuda_baselines.hpp"
#include "bulkmetrics/bulkmetrics.hpp"
#include "kernels/backend.hpp"
#include "kernels/cpu/workers.hpp"
#include "kernels/metrics/ranking.hpp"
#include "reference.hpp"

namespace bulkmetrics::bench {
namespace {

using namespace kernels;  // NOLINT(google-build-using-namespace)

constexpr i64 kReferenceRows = 2'000'000;

/// Scores are sigmoid(N(0, 1) + 1.5 label).
struct Workload {
  Workload(i64 rows, i64 resamples, double share) : rows(rows), resamples(resamples) {
    std::mt19937 random(0);
    std::normal_distribution<float> noise;
    std::bernoulli_distribution is_positive(share);
    for (i64 row = 0; row < rows; ++row) {
      labels.push_back(is_positive(random) ? 1 : 0);
      scores.push_back(1 /
                       (1 + std::exp(-noise(random) - 1.5F * static_cast<float>(labels.back()))));
    }
  }

  double expected(const std::string& metric) {
    if (known.contains(metric)) return known[metric];
    if (rows > kReferenceRows) {
      const Options options{.metrics = {metric}, .bootstrap = {.resamples = 0}};
      return known[metric] = Engine({.device = Device::Cpu})
                                 .evaluate(Binary{labels, {{"m", scores}}}, options)
                                 .get(metric)
                                 .value;
    }
    reference::Table table;
    for (i64 row = 0; row < rows; ++row)
      table.rows.push_back({{static_cast<double>(labels[row])}, {scores[row]}});
    return known[metric] = reference::evaluate(table, {metric});
  }

  i64 rows;
  i64 resamples;
  std::vector<u8> labels;
  std::vector<float> scores;
  std::map<std::string, double> known;
};

template <class Metric>
double value_in(const RocSweep& sweep, i64 lane = 0) {
  return Metric::value(named<RankingTally>(sweep.tallies[0].fetch(lane))).number;
}

/// The workload in one back end's memory.
class Stages {
 public:
  Stages(Workload& workload, Device device)
      : work_(workload),
        device_(device),
        backend_(device == Device::Cuda ? make_cuda_backend(0, {}, workers_)
                                        : make_cpu_backend(workers_)),
        labels_(backend_->memory(), workload.labels),
        scores_(backend_->memory(), workload.scores),
        view_{scores_.data(), DataType::Float32, workload.rows, 1, sizeof(float), sizeof(float)},
        engine_({.device = device}) {
    wait();
  }
  Stages(const Stages&) = delete;
  Stages& operator=(const Stages&) = delete;
  ~Stages() { backend_->leave(); }

  bool all_right() const { return all_right_; }

  void register_all() {
    add("survey", 1, [this] { return column_stats(); });
    add("rank", 1, [this] { return rank(false); });
    add("rank_and_collapse", 1, [this] { return rank(true); });
    add("sweep_auc_ap", 1, [this] { return point_sweep(); });
    add("curve", 1, [this] { return curve(); });
    add("resample_per_row", work_.resamples, [this] { return resample(false); });
    add("resample_collapsed", work_.resamples, [this] { return resample(true); });
    add("resample_sums", work_.resamples, [this] { return sums(); });
    add("job_auc_ap", 1, [this] { return job({"roc_auc", "average_precision"}, 0); });
    add("job_auc_interval", work_.resamples, [this] { return job({"roc_auc"}, work_.resamples); });
    add("from_host_auc_ap", 1, [this] { return job({"roc_auc", "average_precision"}, 0, true); });
    add("from_host_auc_interval", work_.resamples,
        [this] { return job({"roc_auc"}, work_.resamples, true); });
#ifdef BM_HAS_CUDA
    if (device_ != Device::Cuda) return;
    add("bare_cub_sort", 1, [this] { return bare_sort(scores_.data(), work_.rows); });
    add("bare_copy", 1, [this] { return bare_copy(scores_.data(), work_.rows); });
#endif
  }

 private:
  using Step = std::function<void()>;

  /// `prepare` checks a stage and gives the step to time. Items are rows x resamples.
  void add(const std::string& name, i64 lanes, const std::function<Step()>& prepare) {
    const std::string full_name = (device_ == Device::Cuda ? "cuda/" : "cpu/") + name;
    const auto run = [this, lanes, prepare](benchmark::State& state) {
      try {
        const Step step = prepare();
        while (state.KeepRunning()) step();
        state.SetItemsProcessed(state.iterations() * work_.rows * lanes);
      } catch (const std::exception& error) {
        all_right_ = false;
        state.SkipWithError(error.what());
      }
    };
    benchmark::RegisterBenchmark(full_name.c_str(), run)
        ->UseRealTime()
        ->Unit(benchmark::kMillisecond);
  }

  void wait() const { labels_.fetch(0); }

  void check(double actual, const std::string& metric, double tolerance = 1e-12) const {
    if (!(std::abs(actual - work_.expected(metric)) <= tolerance))
      throw std::runtime_error("wrong " + metric);
  }

  /// Resampled values must centre on the metric, within five standard errors of their mean.
  template <class ValueAt>
  void check_resamples(const std::string& metric, const ValueAt& value_at) const {
    const auto lanes = static_cast<double>(work_.resamples);
    double mean = 0;
    double squares = 0;
    for (i64 lane = 0; lane < work_.resamples; ++lane) mean += value_at(lane) / lanes;
    for (i64 lane = 0; lane < work_.resamples; ++lane)
      squares += std::pow(value_at(lane) - mean, 2);
    if (squares == 0) throw std::runtime_error("the resamples of " + metric + " do not vary");
    check(mean, metric, 5 * std::sqrt(squares) / lanes);
  }

  RankRequest request() const {
    return {.items = {.scores = view_, .positive = labels_.data()},
            .stats = backend_->column_stats(view_),
            .total_units = work_.rows};
  }

  std::shared_ptr<Ranking> ranked(const RankRequest& request) const {
    return std::make_shared<Ranking>(backend_->rank(request));
  }

  Resampling poisson() const { return {DrawKind::Poisson, work_.resamples}; }

  Step column_stats() {
    if (backend_->column_stats(view_).max() !=
        *std::max_element(work_.scores.begin(), work_.scores.end())) {
      throw std::runtime_error("wrong largest score");
    }
    return [this] { backend_->column_stats(view_); };
  }

  Step rank(bool collapse) {
    RankRequest wanted = request();
    wanted.collapse = collapse;
    check(value_in<RocAuc>(backend_->sweep(*ranked(wanted), {{0, 1}})), "roc_auc");
    return [this, wanted] {
      ranked(wanted);
      wait();
    };
  }

  Step point_sweep() {
    const SweepRequest wanted{{0, 1}, {}, {StepMetric{}}};
    const auto ranking = ranked(request());
    const RocSweep sweep = backend_->sweep(*ranking, wanted);
    check(value_in<RocAuc>(sweep), "roc_auc");
    check(value_in<AveragePrecision>(sweep), "average_precision");
    return [this, ranking, wanted] { value_in<RocAuc>(backend_->sweep(*ranking, wanted)); };
  }

  Step curve() {
    constexpr i64 kPoints = 512;
    RankRequest wanted = request();
    wanted.keep_scores = true;
    const auto ranking = ranked(wanted);
    ClassSums<double> last;
    double twice_area = 0;
    for (const auto& [threshold, at] : backend_->curves(*ranking, {kPoints}).points) {
      if (std::isnan(threshold)) continue;
      twice_area += (at.negatives - last.negatives) * (at.positives + last.positives);
      last = at;
    }
    check(twice_area / (2 * last.positives * last.negatives), "roc_auc", 1.0 / kPoints);
    return [this, ranking] { backend_->curves(*ranking, {kPoints}); };
  }

  Step resample(bool collapse) {
    RankRequest wanted = request();
    wanted.collapse = collapse;
    wanted.keyed = !collapse;
    const auto ranking = ranked(wanted);
    const RocSweep sweep = backend_->sweep(*ranking, {{0, 1}, poisson()});
    check_resamples("roc_auc", [&](i64 lane) { return value_in<RocAuc>(sweep, lane); });
    return [this, ranking] { value_in<RocAuc>(backend_->sweep(*ranking, {{0, 1}, poisson()})); };
  }

  Step sums() {
    const auto step = [this] {
      const Terms terms{.kind = TermKind::Probability, .a = view_, .label = labels_.data()};
      return backend_->sum(backend_->group({.rows = work_.rows}), {0, 1}, terms, {}, poisson())
          .to_host();
    };
    const std::vector<Sums> found = step();
    check_resamples("brier", [&](i64 lane) { return found[lane].of[2] / found[lane].of[0]; });
    return step;
  }

  Step job(const std::vector<std::string>& metrics, i64 resamples, bool from_host = false) {
    const int place = device_ == Device::Cuda && !from_host ? 0 : kHost;
    Binary input;
    input.labels = {from_host ? work_.labels.data() : labels_.data(), work_.rows, place};
    input.models.emplace_back().scores =
        Column(from_host ? work_.scores.data() : scores_.data(), work_.rows, place);
    const auto step = [this, metrics, resamples, input] {
      return engine_.evaluate(
          input,
          {.metrics = metrics, .bootstrap = {.resamples = resamples, .condense = Condense::Never}});
    };
    const Report report = step();
    for (const std::string& metric : metrics) check(report.get(metric).value, metric);
    return step;
  }

  Workload& work_;
  Device device_;
  Workers workers_{0};
  std::unique_ptr<Backend> backend_;
  Array<u8> labels_;
  Array<float> scores_;
  View view_;
  Engine engine_;
  bool all_right_ = true;
};

int run(int count, char** arguments) {
  benchmark::Initialize(&count, arguments);
  const auto argument = [&](int place, double usual) {
    return place < count ? std::stod(arguments[place]) : usual;
  };
  Workload workload(static_cast<i64>(argument(1, 1e6)), static_cast<i64>(argument(2, 1000)),
                    argument(3, 0.5));
  Stages cpu(workload, Device::Cpu);
  cpu.register_all();
  std::optional<Stages> gpu;
  if (gpu_count() > 0) gpu.emplace(workload, Device::Cuda).register_all();
  const bool any_ran = benchmark::RunSpecifiedBenchmarks() > 0;
  return any_ran && cpu.all_right() && (!gpu || gpu->all_right()) ? 0 : 1;
}

}  // namespace
}  // namespace bulkmetrics::bench

int main(int count, char** arguments) {
  try {
    return bulkmetrics::bench::run(count, arguments);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << "\n";
    return 1;
  }
}
