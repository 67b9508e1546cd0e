#include "formulas/scanner.hpp"

#include <algorithm>
#include <charconv>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

bool continues_character(char byte) { return (static_cast<u8>(byte) & 0xc0) == 0x80; }
bool is_numeral(char byte) { return byte >= '0' && byte <= '9'; }

bool starts_word(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
         static_cast<u8>(byte) >= 0x80;
}

/// The length of the number without a sign that starts the text. One that is out of range is NaN.
std::size_t read_numeral(std::string_view text, double& number) {
  number = kNaN;
  if (text.empty() || !(is_numeral(text[0]) || text[0] == '.')) return 0;
  return std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data();
}

}  // namespace

i64 characters_in(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, continues_character);
}

void refuse_at(std::string_view text, std::size_t place, const std::string& problem,
               const std::string& advice) {
  constexpr std::size_t kBytesShown = 40;
  std::size_t first = place - std::min(place, kBytesShown);
  std::size_t last = std::min(place + kBytesShown / 2, text.size());
  while (first > 0 && continues_character(text[first])) --first;
  while (last < text.size() && continues_character(text[last])) ++last;
  std::string shown = cat(first > 0 ? "..." : "", text.substr(first, place - first), " HERE> ",
                          text.substr(place, last - place), last < text.size() ? "..." : "");
  std::ranges::replace_if(
      shown, [](char byte) { return static_cast<u8>(byte) < ' ' || byte == '\x7f'; }, ' ');
  throw InputError(
      cat(problem, " at character ", characters_in(text.substr(0, place)) + 1, ": ", shown),
      advice);
}

void Scanner::move(std::size_t length) {
  end_ = place_ + length;
  place_ = std::min(text_.find_first_not_of(" \t\r\n", end_), text_.size());
}

/// A point may be part of a word, as in `usage.tokens` and `f0.5`.
std::size_t Scanner::length_of_word() const {
  const std::string_view rest = text_.substr(place_);
  if (rest.empty() || !starts_word(rest[0])) return 0;
  return std::ranges::find_if_not(
             rest, [](char byte) { return starts_word(byte) || is_numeral(byte) || byte == '.'; }) -
         rest.begin();
}

bool Scanner::take(std::string_view sign) {
  if (!is_at(sign)) return false;
  move(sign.size());
  return true;
}

bool Scanner::take_keyword(std::string_view keyword) {
  if (lowercase(std::string(text_.substr(place_, length_of_word()))) != keyword) return false;
  move(keyword.size());
  return true;
}

std::optional<double> Scanner::take_number() {
  double number = 0;
  const std::size_t length = read_numeral(text_.substr(place_), number);
  if (length == 0) return std::nullopt;
  if (std::isnan(number)) refuse(place_, "a number is out of range");
  move(length);
  return number;
}

std::optional<std::string> Scanner::take_name(bool of_metric) {
  std::size_t length = length_of_word();
  if (length == 0) return std::nullopt;
  const std::string_view rest = text_.substr(place_);
  if (of_metric && (rest.substr(length).starts_with('@') ||
                    lowercase(std::string(rest.substr(0, length + 1))) == "pass^")) {
    double parameter = 0;
    length += 1 + read_numeral(rest.substr(length + 1), parameter);
    if (rest.substr(length).starts_with('%')) ++length;
  }
  move(length);
  return std::string(rest.substr(0, length));
}

std::optional<std::string> Scanner::take_quoted() {
  if (!is_at("\"")) return std::nullopt;
  std::string name;
  for (std::size_t next = place_ + 1; next < text_.size(); ++next) {
    if (text_[next] == '"' && !text_.substr(++next).starts_with('"')) {
      if (name.empty()) refuse(place_, "a name is empty");
      move(next - place_);
      return name;
    }
    name += text_[next];
  }
  refuse(place_, "a double quote is never closed");
}

}  // namespace bulkmetrics::host
