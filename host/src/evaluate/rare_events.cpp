#include "evaluate/rare_events.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "kernels/metrics/probability.hpp"
#include "prepare/slicing.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

/// The findings about all rows have this part of the significance level, and so have those about
/// slices.
constexpr double kShareOfCalibration = 0.1;

/// The root of a count of rare events is close to normal. The interval's width allows for small
/// data.
bool is_clearly_off(const Result& ratio, double expected, double confidence, double level) {
  if (!(ratio.low > 0) || std::abs(ratio.value / expected - 1) < kMaterialMiscalibration ||
      (ratio.low <= expected && ratio.high >= expected))
    return false;
  const double relative_error =
      std::max(ratio.std_error / ratio.value,
               std::log(ratio.high / ratio.low) / (2 * critical_z(confidence)));
  return p_value_of(2 * (std::sqrt(ratio.value / expected) - 1), relative_error) < level;
}

}  // namespace

bool asks_for_defaults(const Options& options) {
  return options.metrics.empty() || std::ranges::count(options.metrics, "default") > 0;
}

void note_rarity(Aggregator& aggregator, PreparedData& data) {
  const auto has_probabilities = [&](const ModelData& model) {
    return data.has_probabilities(model);
  };
  if (!has_positive_class(data.task) || std::ranges::none_of(data.models, has_probabilities))
    return;
  SamplingDesign design(data, data.slicings[0], {.resamples = 0}, true);
  const SampleSizes sizes = aggregator.sample_sizes(design);
  const double share = sizes.of_class(0, 1).weight / sizes.total(0).weight;
  const auto predicts_none = [&](const ModelData& model) {
    return has_probabilities(model) && model.threshold &&
           model.scores->stats.max() < round_to(model.scores->stats.type, *model.threshold);
  };
  if (share > 0 && (is_below(share, kRareShare) || std::ranges::any_of(data.models, predicts_none)))
    data.rare_share = share;
}

void find_miscalibration(const PreparedData& data, const Plan& plan, double confidence,
                         Report& report) {
  const auto is_of = [&](const Result& result, const Metric* metric) {
    const Slice& slice = report.slices[result.slice];
    return plan.estimands[result.quantity].metric == metric && !metric->is_for_gate &&
           !slice.is_for_gate && !slice.fold;
  };
  const Metric* ratio = plan.find<kernels::CalibrationRatio>();
  const Metric* error = plan.find<kernels::AdaptiveCalibrationError>();
  const double level =
      kShareOfCalibration * (1 - confidence) / static_cast<double>(report.models.size());
  const auto slices = static_cast<double>(std::ranges::count_if(
      report.slices, [](const Slice& slice) { return !slice.key.empty() && !slice.is_for_gate; }));
  std::map<i32, double> off_in_all;  // The results of all rows come first.
  // If all rows are off, a slice is named only if it differs from them too.
  const auto is_off = [&](const Result& result, bool is_slice) {
    const double own_level = is_slice ? level / slices : level;
    const auto all = off_in_all.find(result.model);
    return is_clearly_off(result, 1, confidence, own_level) &&
           (all == off_in_all.end() || is_clearly_off(result, all->second, confidence, own_level));
  };
  for (const Result& result : report.results) {
    const SliceKey& key = report.slices[result.slice].key;
    std::string message;
    if (is_of(result, ratio) && is_off(result, !key.empty())) {
      if (key.empty()) off_in_all[result.model] = result.value;
      message = cat("the probabilities are too ", result.value > 1 ? "high" : "low",
                    key.empty() ? "" : " in " + name_of(key), ": calibration_ratio is ",
                    rounded(result.value, 3));
    } else if (is_of(result, error) && key.empty() && data.rare_share &&
               !off_in_all.contains(result.model) &&
               result.low > 2 * kMaterialMiscalibration * *data.rare_share) {
      message = cat("the probabilities are badly calibrated: ace is ", rounded(result.value, 3),
                    ", at a rate of ", rounded(*data.rare_share, 3));
    } else {
      continue;
    }
    report.findings.push_back({"miscalibrated", message, result.model, result.slice});
  }
}

}  // namespace bulkmetrics::host
