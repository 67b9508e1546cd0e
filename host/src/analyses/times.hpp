// Reading dates, times and durations, which reach the engine as text.
#pragma once

#include <algorithm>
#include <chrono>

#include "base.hpp"
#include "text.hpp"

namespace bulkmetrics::host {

/// The seconds in "2024-01-31", "2024-01-31T09:30:00.5+01:00", "9:30" or "-2 days, 9:30:00", or in
/// an interval as Arrow spells it. NaN for any other text.
inline double seconds_in(std::string_view text) {
  constexpr double kDay = 86'400;
  std::string shape;  // The text with # for each number.
  std::vector<double> numbers;
  while (!text.empty()) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
    if (digits > 0) numbers.push_back(parse_number(text.substr(0, digits)));
    shape += digits > 0 ? '#' : text[0];
    text.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  std::string_view rest = shape;
  std::size_t used = 0;
  const auto next = [&] { return numbers[used++]; };
  const auto skip = [&](std::string_view part) {
    const bool found = rest.starts_with(part);
    if (found) rest.remove_prefix(part.size());
    return found;
  };
  const auto signed_next = [&](double unit) {
    const double sign = skip("-") ? -1 : 1;
    return skip("#") ? sign * unit * next() : kNaN;
  };

  double seconds = 0;
  if (skip("MonthDayNano(months=")) {
    seconds = signed_next(30 * kDay);
    seconds += skip(", days=") ? signed_next(kDay) : kNaN;
    return seconds + (skip(", nanoseconds=") ? signed_next(1e-9) : kNaN);
  }
  if (skip("#-#-#")) {
    used = 3;
    if (!(numbers[0] >= 1000 && numbers[0] <= 9999 && numbers[1] <= 12 && numbers[2] <= 31))
      return kNaN;
    const std::chrono::sys_days date = std::chrono::year(static_cast<int>(numbers[0])) /
                                       static_cast<int>(numbers[1]) / static_cast<int>(numbers[2]);
    seconds = kDay * static_cast<double>(date.time_since_epoch().count());
  } else if (rest.find("# day") <= 1) {
    seconds = signed_next(kDay);
    for (const char* part : {" day", "s", ","}) skip(part);
  }
  const auto clock = [&] {
    double sum = signed_next(3600);
    for (double unit = 60; unit >= 1 && skip(":"); unit /= 60) sum += signed_next(unit);
    return sum;
  };
  for (const char* part : {"T", " ", "+"}) skip(part);
  if (rest.starts_with("#:#")) seconds += clock();
  // A time zone is in hours, or as in +0100.
  if (const bool ahead = skip("+"); used > 0 && (ahead || skip("-"))) {
    const double offset = clock();
    seconds += (ahead ? -1 : 1) * (offset > kDay ? offset / 100 : offset);
  }
  skip("Z");
  return used > 0 && rest.empty() ? seconds : kNaN;
}

}  // namespace bulkmetrics::host
