#include "analyses/slice_search/bins.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <numeric>

#include "core/text.hpp"
#include "prepare/input_summary.hpp"

namespace bulkmetrics::host {
namespace {

constexpr i64 kMaxCategories = 62;
constexpr i64 kMaxNumbers = 32;  // A feature with more distinct numbers is cut into ranges.
constexpr i64 kRanges = 10;
constexpr i64 kSampleRows = 8191;

/// Evenly spaced rows' numbers, without the missing ones and in rising order.
std::vector<double> sample_of(Backend& backend, View view) {
  const i64 step = kernels::divide_up(view.rows, kSampleRows);
  view.rows = kernels::divide_up(view.rows, step);
  view.row_stride *= step;
  std::vector<double> sample = backend.product(view, {}, 1).to_host();
  std::erase_if(sample, [](double number) { return std::isnan(number); });
  std::ranges::sort(sample);
  return sample;
}

i64 count_distinct(std::vector<double> sorted) {
  return std::unique(sorted.begin(), sorted.end()) - sorted.begin();
}

/// A number with few digits that is above `low` and at most `high`, and near `aim`.
double round_between(double low, double aim, double high) {
  if (low < 0 && high >= 0) return 0;
  for (int digits = 1; digits < std::numeric_limits<double>::max_digits10; ++digits) {
    for (const double near : {aim, high}) {
      const double number = parse_number(rounded(near, digits));
      if (low < number && number <= high) return number;
    }
  }
  return high;
}

/// The same for seconds, where whole days are the roundest. It is infinite if no whole second fits.
double round_time_between(double low, double aim, double high) {
  for (const double step : {86400, 3600, 60, 1}) {
    const double time = std::min(std::ceil(aim / step), std::floor(high / step)) * step;
    if (low < time) return time;
  }
  return kInfinity;
}

/// Writes a date, followed by the time of day unless that is midnight.
std::string time_text(double seconds) {
  const std::chrono::sys_seconds time{std::chrono::seconds(std::llround(seconds))};
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  const auto padded = [](i64 number, std::size_t width = 2) {
    const std::string digits = shortest(number);
    return std::string(width - std::min(width, digits.size()), '0') + digits;
  };
  std::string text = cat(padded(static_cast<int>(date.year()), 4), "-",
                         padded(static_cast<unsigned>(date.month())), "-",
                         padded(static_cast<unsigned>(date.day())));
  if (time == day) return text;
  return cat(text, " ", padded(clock.hours().count()), ":", padded(clock.minutes().count()), ":",
             padded(clock.seconds().count()));
}

/// Lower edges near the sample's deciles. A value that fills a decile gets a range to itself.
std::vector<double> edges_of(const std::vector<double>& sample, bool is_time) {
  const auto between = is_time ? round_time_between : round_between;
  const i64 size = std::ssize(sample);
  const i64 slack = size / kRanges / 4;
  std::vector<double> edges;
  for (i64 range = 1; range < kRanges && size > 0; ++range) {
    const i64 place = size * range / kRanges;
    const double low = sample[place - slack];
    const double high = sample[place + slack];
    if (low < high) {
      edges.push_back(between(low, sample[place], high));
      continue;
    }
    const auto [first, next] = std::equal_range(sample.begin(), sample.end(), low);
    if (first != sample.begin()) edges.push_back(between(first[-1], low, low));
    if (next != sample.end()) edges.push_back(between(low, *next, *next));
  }
  std::erase_if(edges, [](double edge) { return std::isinf(edge); });
  std::ranges::sort(edges);
  return edges;
}

std::string enclosed(std::string_view text, char mark) {
  std::string written(1, mark);
  for (const char letter : text) written.append(letter == mark ? 2 : 1, letter);
  return written + mark;
}

}  // namespace

FeatureBins::FeatureBins(const PreparedData& data, const Variable& variable, const Scores& numbers,
                         const SliceSearch& search, i64 min_rows, u8* target)
    : name_(variable.column->name),
      sql_(enclosed(name_, '"')),
      is_text_(variable.column->categories.has_value()),
      is_time_(std::ranges::count(search.times, name_) > 0),
      is_ordered_(!variable.categorical) {
  Backend& backend = data.backend();
  const ColumnStats& stats = numbers.stats;
  const CheckedColumn column{"feature", {variable.column, 1}, numbers.view, stats};
  const bool may_be_many =
      is_floating(stats.type) || stats.extent.high - stats.extent.low >= kMaxNumbers;
  const std::vector<double> sample =
      is_ordered_ && may_be_many ? sample_of(backend, numbers.view) : std::vector<double>();
  // Seconds in a double cannot name a finer time exactly.
  const auto is_inexact = [&](double number) { return is_time_ && number != std::floor(number); };
  // The sample spares most numbers the sort that finds their distinct values.
  Array<u64> ordinals;
  if (count_distinct(sample) <= kMaxNumbers && std::ranges::none_of(sample, is_inexact))
    ordinals = distinct_ordinals(backend, column);
  has_ranges_ = is_ordered_ &&
                (ordinals.size() == 0 || ordinals.size() > kMaxNumbers + (stats.has_nan() ? 1 : 0));
  if (has_ranges_ && exceeds_float64(stats)) sql_ += "::DOUBLE";
  if (std::ranges::count(search.durations, name_) > 0)
    sql_ = cat("epoch(", sql_, "::VARCHAR::INTERVAL)");
  const Array<i32> bins = has_ranges_ ? bin_ranges(backend, numbers, sample)
                                      : bin_values(data, column, ordinals, min_rows);
  backend.copy(view_of(bins), nullptr, view_of(target, data.rows));
  for (std::string& value : values_) {
    if (is_time_ && std::isfinite(parse_number(value))) value = time_text(parse_number(value));
  }
}

Array<i32> FeatureBins::bin_values(const PreparedData& data, const CheckedColumn& column,
                                   const Array<u64>& ordinals, i64 min_rows) {
  Backend& backend = data.backend();
  const std::vector<u64> stored = ordinals.to_host();
  std::vector<i64> order(stored.size());
  std::iota(order.begin(), order.end(), 0);
  if (!is_ordered_) {
    const Codes codes = number_ids(backend, column, ordinals);
    const std::vector<i64> rows =
        backend
            .count({.rows = data.rows, .slice = codes.of_row.data(), .slices = codes.size},
                   data.count)
            .to_host();
    std::erase_if(order, [&](i64 value) { return rows[value] < min_rows; });
    std::ranges::stable_sort(order, std::greater(), [&](i64 value) { return rows[value]; });
  }

  constexpr i32 kOther = -1;
  std::vector<i32> bins(stored.size(), kOther);
  std::map<std::string, i32> bin_of_name;  // Several stored values can have one name.
  for (const i64 value : order) {
    const std::optional<std::string> name = name_of(stored[value], column);
    if (!name || std::ssize(values_) == kMaxCategories) continue;
    if (bin_of_name.emplace(*name, values_.size()).second) values_.push_back(*name);
    bins[value] = bin_of_name[*name];
  }
  const auto is_missing = [&](std::size_t value) {
    const double number = kernels::number_of(stored[value], column.view.type);
    return std::isnan(number) || (is_text_ && number < 0);
  };
  for (std::size_t value = 0; value < bins.size(); ++value) {
    if (bins[value] == kOther) (is_missing(value) ? has_missing_ : has_others_) = true;
  }
  for (std::size_t value = 0; value < bins.size(); ++value) {
    if (bins[value] == kOther)
      bins[value] = is_missing(value) ? size() - 1 : static_cast<i32>(values_.size());
  }
  return encode(backend, column.view, column.stats, stored, bins);
}

Array<i32> FeatureBins::bin_ranges(Backend& backend, const Scores& numbers,
                                   const std::vector<double>& sample) {
  const DataType type = numbers.view.type;
  has_missing_ = numbers.stats.has_nan();
  values_ = {"-inf"};
  std::vector<double> upper_edges;
  for (const double edge : edges_of(sample, is_time_)) {
    const double lower = is_floating(type) ? edge : std::ceil(edge);
    // SQL compares in the column's own precision.
    const double below = std::nextafter(type == DataType::Float64 || !is_floating(type)
                                            ? lower
                                            : round_to(DataType::Float32, lower),
                                        -kInfinity);
    if (!upper_edges.empty() && below == upper_edges.back()) continue;
    upper_edges.push_back(below);
    values_.push_back(shortest(lower));
  }
  return backend.bins_between(numbers.view, upper_edges);
}

std::optional<std::string> FeatureBins::text_of(kernels::Condition condition) const {
  const auto named = std::ssize(values_);
  if (condition.first >= named)
    return condition.first == named && has_others_ ? std::optional("(other)") : std::nullopt;
  if (condition.first == condition.last && !has_ranges_) return values_[condition.first];
  return cat("[", values_[condition.first], ", ",
             condition.last + 1 < named ? values_[condition.last + 1] : "inf", ")");
}

/// A long number is quoted, since SQL would round it as a decimal before it took the column's type.
std::string FeatureBins::literal(i32 bin) const {
  constexpr std::size_t kExactLength = 8;
  const std::string& value = values_[bin];
  const bool is_whole = value.find_first_not_of("-0123456789") == std::string::npos;
  const bool is_short =
      value.size() <= kExactLength && value.find_first_not_of("-.0123456789") == std::string::npos;
  return !is_text_ && !is_time_ && (is_whole || is_short) ? value : enclosed(value, '\'');
}

std::string FeatureBins::sql_of(kernels::Condition condition) const {
  const std::string& column = sql_;
  const auto named = static_cast<i32>(values_.size());
  if (!text_of(condition)) return column + " IS NULL";
  std::string sql;
  if (condition.first == named) {
    for (i32 bin = 0; bin < named; ++bin) sql += cat(bin == 0 ? "" : ", ", literal(bin));
    if (named > 0) return cat(column, " NOT IN (", sql, ")");
  } else if (condition.first == condition.last && !has_ranges_) {
    return cat(column, " = ", literal(condition.first));
  } else {
    if (condition.first > 0) sql = cat(column, " >= ", literal(condition.first));
    if (condition.last + 1 < named)
      sql += cat(sql.empty() ? "" : " AND ", column, " < ", literal(condition.last + 1));
  }
  return sql.empty() ? column + " IS NOT NULL" : sql;
}

}  // namespace bulkmetrics::host
