#include "prepare/class_names.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "bulkmetrics/errors.hpp"
#include "core/label_key.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

constexpr const char* kDigits = "0123456789";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// The lengths of the prefixes that all names share and that end within no number.
Places shared_prefixes(const Names& names) {
  Places lengths{0};
  for (std::size_t last = 0;; ++last) {
    const auto goes_on = [&](const std::string& name) {
      return last < name.size() && last < names[0].size() && name[last] == names[0][last];
    };
    const auto is_in_number = [&](const std::string& name) {
      return is_digit(name[last]) && is_digit(name[last + 1]);
    };
    if (!std::ranges::all_of(names, goes_on)) return lengths;
    if (std::ranges::none_of(names, is_in_number)) lengths.push_back(last + 1);
  }
}

Places shared_suffixes(Names names) {
  for (std::string& name : names) std::ranges::reverse(name);
  return shared_prefixes(names);
}

Names without_ends(Names names, std::size_t prefix, std::size_t suffix) {
  for (std::string& name : names) name = name.substr(prefix, name.size() - prefix - suffix);
  return names;
}

Names stems_of(const Names& names) {
  const Names rest = without_ends(names, shared_prefixes(names).back(), 0);
  return without_ends(rest, 0, shared_suffixes(rest).back());
}

template <class KeyOf>
std::optional<Places> places_by(const KeyOf& key_of, const Names& wanted, const Names& names) {
  std::map<std::string, std::size_t> unused;
  for (std::size_t place = 0; place < names.size(); ++place)
    unused.emplace(key_of(names[place]), place);
  Places places;
  for (const std::string& name : wanted) {
    if (auto node = unused.extract(key_of(name))) places.push_back(node.mapped());
  }
  if (places.size() != names.size() || places.size() != wanted.size()) return std::nullopt;
  return places;
}

/// The number in a name, or NaN if it has none or several.
double number_in(const std::string& name) {
  const std::size_t first = name.find_first_of(kDigits);
  if (first == std::string::npos) return kernels::kNaN;
  return parse_number(name.substr(first, name.find_last_of(kDigits) + 1 - first));
}

/// The number in each name, or nothing unless all have one.
std::optional<std::vector<double>> numbers_in(const Names& names) {
  std::vector<double> numbers(names.size());
  std::ranges::transform(names, numbers.begin(), number_in);
  if (std::ranges::any_of(numbers, [](double number) { return std::isnan(number); })) return {};
  return numbers;
}

/// The key of each word of a name such as "dog_score".
Names words_in(const std::string& name) {
  Names words;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = name.find_first_of("_ .:()", start);
    words.push_back(stem_key(name.substr(start, end - start)));
  }
  return words;
}

/// Whether some stem has a key that names another class, and none that names its own.
template <class KeysOf>
bool has_misplaced(const Names& classes, const Names& stems, const KeysOf& keys_of) {
  std::map<std::string, std::size_t> places;
  for (const Names& spellings : {classes, stems_of(classes)}) {
    for (std::size_t place = 0; place < classes.size(); ++place)
      places.emplace(stem_key(spellings[place]), place);
  }
  places.erase("");
  for (std::size_t place = 0; place < stems.size(); ++place) {
    std::set<std::size_t> named;
    for (const std::string& key : keys_of(stems[place])) {
      if (places.contains(key)) named.insert(places[key]);
    }
    if (!named.empty() && !named.contains(place)) return true;
  }
  return false;
}

}  // namespace

Names numbers_below(i64 size) {
  Names names;
  for (i64 number = 0; number < size; ++number) names.push_back(shortest(number));
  return names;
}

std::string stem_key(const std::string& stem) {
  std::string key = lowercase(label_key(stem));
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_'; });
  while (key[0] == '0' && is_digit(key[1])) key.erase(0, 1);
  if (key == "yes" || key == "pos" || key == "positive") return "1";
  if (key == "no" || key == "neg" || key == "negative") return "0";
  return key;
}

std::vector<Names> readings_of(const Names& names) {
  std::vector<Names> readings;
  for (const std::size_t prefix : shared_prefixes(names)) {
    const Names rest = without_ends(names, prefix, 0);
    for (const std::size_t suffix : shared_suffixes(rest))
      readings.push_back(without_ends(rest, 0, suffix));
  }
  return readings;
}

std::optional<Places> places_of(const Names& wanted, const Names& names) {
  if (wanted.size() != names.size() || names.empty() || (names[0].empty() && names.back().empty()))
    return std::nullopt;
  if (auto places = places_by(label_key, wanted, names)) return places;
  for (const Names& stems : readings_of(names)) {
    if (auto places = places_by(stem_key, wanted, stems)) return places;
  }
  return places_by(stem_key, stems_of(wanted), stems_of(names));
}

bool hint_at_another_order(const Names& classes, const Names& names) {
  const Names stems = stems_of(names);
  // Two lists of numbers may start anywhere, as from 0 and from 1, if they run the same way.
  const auto numbers = numbers_in(stems);
  if (const auto class_numbers = numbers_in(stems_of(classes)); numbers && class_numbers) {
    for (std::size_t place = 1; place < names.size(); ++place) {
      if (((*numbers)[place] < (*numbers)[place - 1]) !=
          ((*class_numbers)[place] < (*class_numbers)[place - 1]))
        return true;
    }
    return false;
  }
  const auto keys_of = [](const std::string& stem) {
    Names keys = words_in(stem);
    keys.insert(keys.end(), {stem_key(stem), shortest(number_in(stem))});
    return keys;
  };
  return has_misplaced(classes, stems, keys_of);
}

bool name_other_classes(const Names& classes, const Names& names) {
  return has_misplaced(classes, stems_of(names), [](const std::string& stem) {
    Names keys = words_in(stem);
    keys.push_back(stem_key(stem));
    std::erase_if(keys, [](const std::string& key) { return !std::isnan(parse_number(key)); });
    return keys;
  });
}

Places match_columns(const Names& leaders, const Names& declared, const Names& names) {
  const Names numbers = numbers_below(std::ssize(names));
  for (const Names& wanted : {leaders, declared.empty() ? numbers : declared}) {
    if (auto places = places_of(wanted, names)) return *places;
  }
  const Names& order = declared.empty() ? leaders : declared;
  const auto disagree = declared.empty() ? hint_at_another_order : name_other_classes;
  if (order.size() == names.size() && disagree(order, names)) {
    throw InputError(cat("the columns ", quote_some(names), " seem to be in another order than ",
                         quote_some(order)),
                     "put them in one order, and name it with `classes`");
  }
  Places places(names.size());
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace bulkmetrics::host
