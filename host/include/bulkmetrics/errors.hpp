#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace bulkmetrics {

/// Base of the library's own exceptions. Running out of host memory throws `std::bad_alloc`.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The data or the options cannot be evaluated. `what()` joins the problem, the row and the advice.
/// They are also kept apart so that a caller can restate the row as a place in its own file.
class InputError : public Error {
 public:
  explicit InputError(std::string problem, std::string advice = {},
                      std::optional<std::int64_t> row = {}, int input = 0);

  const std::string& problem() const noexcept { return problem_; }
  /// What to do about it. Option names stand in backticks; it never quotes the data.
  const std::string& advice() const noexcept { return advice_; }
  /// The first offending row, counted from 0.
  std::optional<std::int64_t> row() const noexcept { return row_; }
  /// Which of a call's data sets is at fault: 0 for the first, 1 for the current or test one.
  int input() const noexcept { return input_; }

 private:
  std::string problem_;
  std::string advice_;
  std::optional<std::int64_t> row_;
  int input_;
};

/// Rows that do not fit in memory could not be kept in a temporary file either.
class StorageError : public Error {
 public:
  using Error::Error;
};

/// A CUDA call failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace bulkmetrics
