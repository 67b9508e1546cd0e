// Formats messages in the same way in every locale.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace bulkmetrics::host {

/// The shortest text that reads back as `number`. Whole numbers have no point and no exponent.
template <class Number>
std::string shortest(Number number) {
  if constexpr (std::is_floating_point_v<Number>) {
    const bool whole = number > Number(-1e18) && number < Number(1e18) &&
                       number == static_cast<Number>(static_cast<std::int64_t>(number));
    if (whole) return shortest(static_cast<std::int64_t>(number));
  }
  std::array<char, 32> digits;
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

std::string rounded(double number, int significant_digits = 4);

/// Returns NaN unless the whole text is a number.
double parse_number(std::string_view text);

template <class... Parts>
std::string cat(const Parts&... parts) {
  std::string text;
  const auto append = [&](const auto& part) {
    if constexpr (std::is_arithmetic_v<std::remove_cvref_t<decltype(part)>>) {
      text += shortest(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

/// Changes ASCII letters only, so that the result does not depend on the locale.
std::string lowercase(std::string text);

std::string quote(std::string_view text);

/// Quotes the first few texts and counts the rest, as in `"a", "b" and 7 more`.
std::string quote_some(const std::vector<std::string>& texts);

/// Writes a count with its noun, as in `1 row` or `2 rows`.
std::string counted(std::int64_t count, std::string_view noun);

/// Adds a sentence to a note.
void append_note(std::string& note, std::string_view addition);

}  // namespace bulkmetrics::host
