// Reads the words, numbers and signs of a formula, and points at the place of a mistake.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base.hpp"

namespace bulkmetrics::host {

/// The number of characters in UTF-8 text.
i64 characters_in(std::string_view text);

/// Throws an `InputError` that shows the text up to the byte at `place`.
[[noreturn]] void refuse_at(std::string_view text, std::size_t place, const std::string& problem,
                            const std::string& advice = {});

/// Each `take` moves past what it finds and the spaces after that, or else stays where it is.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) { move(0); }

  std::size_t place() const { return place_; }
  bool is_at_end() const { return place_ == text_.size(); }
  bool is_at(std::string_view sign) const { return text_.substr(place_).starts_with(sign); }
  /// The text from `start` to the end of what was taken last.
  std::string since(std::size_t start) const {
    return std::string(text_.substr(start, end_ - start));
  }

  bool take(std::string_view sign);
  /// A keyword may have any letter case.
  bool take_keyword(std::string_view keyword);
  std::optional<double> take_number();
  /// With `of_metric`, a name includes its parameter, as in `recall@1%` or `pass^3`.
  std::optional<std::string> take_name(bool of_metric);
  /// Two double quotes within the name stand for one.
  std::optional<std::string> take_quoted();

  [[noreturn]] void refuse(std::size_t place, const std::string& problem,
                           const std::string& advice = {}) const {
    refuse_at(text_, place, problem, advice);
  }

 private:
  void move(std::size_t length);
  std::size_t length_of_word() const;

  std::string_view text_;
  std::size_t place_ = 0;
  std::size_t end_ = 0;
};

}  // namespace bulkmetrics::host
