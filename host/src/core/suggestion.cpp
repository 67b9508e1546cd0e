#include "core/suggestion.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

/// The fewest letters to add, drop or change, which is Levenshtein's distance.
std::size_t edits_between(const std::string& a, const std::string& b) {
  std::vector<std::size_t> edits(b.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = edits[0]++;
    for (std::size_t end = 1; end <= b.size(); ++end) {
      const std::size_t changed = diagonal + (letter == b[end - 1] ? 0 : 1);
      diagonal = std::exchange(edits[end], std::min({changed, edits[end] + 1, edits[end - 1] + 1}));
    }
  }
  return edits.back();
}

}  // namespace

std::string suggestion(const std::string& name, const std::vector<std::string>& known) {
  constexpr std::size_t kLongest = 100;
  std::vector<std::string> distinct;
  std::set<std::string> seen;
  const std::string typed = lowercase(name.substr(0, kLongest));
  for (const std::string& other : known) {
    if (other.empty() || !seen.insert(other).second) continue;
    const std::string folded = lowercase(other.substr(0, kLongest));
    const bool is_reordered = std::ranges::is_permutation(typed, folded);
    // In a short name such as mae, one letter makes another name and not a slip.
    if (is_reordered || edits_between(typed, folded) <= std::max(typed.size(), folded.size()) / 4)
      return cat("did you mean ", quote(other), "?");
    distinct.push_back(other);
  }
  return distinct.empty() ? "it has none" : "there are " + quote_some(distinct);
}

}  // namespace bulkmetrics::host
