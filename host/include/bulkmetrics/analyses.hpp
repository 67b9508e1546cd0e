// The inputs of the engine's analyses: thresholds, drift, training curves, leaks and weak slices.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bulkmetrics/inputs.hpp"

namespace bulkmetrics {

/// Says what a threshold should optimise: the cost by default, or the goal in one of the last three
/// fields. The cost of the chosen threshold is reported in either case.
struct ThresholdGoal {
  double cost_fp = 1;  ///< The cost of a false positive of weight 1.
  double cost_fn = 1;
  std::optional<double> beta{};           ///< Maximises F-beta.
  std::optional<double> min_precision{};  ///< Maximises recall with at least this precision.
  std::optional<double> min_recall{};     ///< Maximises precision with at least this recall.
};

/// Rows with their features, which need names. Labels and models may be left empty.
struct Dataset {
  Input input{};
  std::vector<Column> features{};     ///< These are numeric unless they are text or bool.
  std::vector<Column> categorical{};  ///< These are categories even if they hold numbers.
};

/// Two data sets with the same models, features and slices, in the same order.
struct Drift {
  Dataset reference{};
  Dataset current{};
  /// Divides the current rows into periods, each of which is compared with the whole reference.
  std::optional<Column> window{};
  std::int64_t bins = 10;  ///< The number of bins for the PSI of a numeric column.
};

/// The size of a search for weak slices. `Options::min_rows` sets that of the slices.
struct SliceSearch {
  std::int64_t depth = 3;  ///< The most conditions in a slice, from 1 to 3.
  std::int64_t top = 10;   ///< The most slices to list for each model.
  /// The features that hold seconds since 1970 in UTC, whose ranges are written as dates.
  std::vector<std::string> times{};
  std::vector<std::string> durations{};  ///< The features that hold durations in seconds.
};

/// At which end of a hyperparameter's range the simpler models lie.
enum class Simpler : std::uint8_t {
  Auto,  ///< The end with the worse training value.
  Lower,
  Higher,
};

/// Predictions from several trainings. With `Rows::fold`, each point is a mean over the folds.
struct Trials {
  Input input{};
  Column parameter{};  ///< The training size or the hyperparameter's value. It needs a name.
  Column split{};      ///< "train" or "validation" (or "test"), as categories.
  Simpler simpler = Simpler::Auto;
};

}  // namespace bulkmetrics
