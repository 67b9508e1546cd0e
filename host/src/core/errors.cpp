#include "bulkmetrics/errors.hpp"

#include <utility>

#include "core/text.hpp"

namespace bulkmetrics {

InputError::InputError(std::string problem, std::string advice, std::optional<std::int64_t> row,
                       int input)
    : Error(host::cat(problem, row ? host::cat(", first in row ", *row, " (counting from 0)") : "",
                      advice.empty() ? "" : "; ", advice)),
      problem_(std::move(problem)),
      advice_(std::move(advice)),
      row_(row),
      input_(input) {}

}  // namespace bulkmetrics
