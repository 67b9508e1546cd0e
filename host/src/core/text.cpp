#include "core/text.hpp"

#include <algorithm>
#include <limits>

namespace bulkmetrics::host {

std::string rounded(double number, int significant_digits) {
  std::array<char, 32> digits;
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number,
                                       std::chars_format::general, significant_digits)
                             .ptr};
}

double parse_number(std::string_view text) {
  constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();
  double number = kNoNumber;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? number : kNoNumber;
}

std::string lowercase(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

std::string quote(std::string_view text) { return cat("\"", text, "\""); }

std::string quote_some(const std::vector<std::string>& texts) {
  constexpr std::size_t kShown = 8;
  std::string list;
  for (std::size_t i = 0; i < std::min(texts.size(), kShown); ++i) {
    list += cat(i == 0 ? "" : ", ", quote(texts[i]));
  }
  return texts.size() > kShown ? cat(list, " and ", texts.size() - kShown, " more") : list;
}

std::string counted(std::int64_t count, std::string_view noun) {
  if (count == 1) return cat("1 ", noun);
  return cat(count, " ", noun, noun.ends_with('s') ? "es" : "s");
}

void append_note(std::string& note, std::string_view addition) {
  if (!note.empty() && !addition.empty()) note += "; ";
  note += addition;
}

}  // namespace bulkmetrics::host
