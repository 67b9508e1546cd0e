#include "core/label_key.hpp"

#include <algorithm>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <cwctype>

#include "core/text.hpp"

namespace bulkmetrics::host {

std::string label_key(std::string_view label) {
  const std::size_t first = label.find_first_not_of(" \t");
  if (first == std::string_view::npos) return "";
  std::string key(label.substr(first, label.find_last_not_of(" \t") - first + 1));
  std::string word = lowercase(key);
  if (word == "true" || word == "+1") return "1";
  if (word == "false") return "0";
  if (word == "yes" || word == "no") return word;
  const std::size_t point = key.find_first_not_of("-0123456789");
  const bool whole = point != std::string::npos && point > 0 && key[point] == '.' &&
                     key.find_first_not_of('0', point + 1) == std::string::npos;
  return whole ? key.substr(0, point) : key;
}

std::wstring caseless_label_key(std::string_view label) {
  static const locale_t kUnicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::string key = label_key(label);
  std::wstring letters(key.begin(), key.end());
  const locale_t own = uselocale(kUnicode);
  letters.resize(std::min(std::mbstowcs(letters.data(), key.c_str(), key.size()), key.size()));
  for (wchar_t& letter : letters) letter = static_cast<wchar_t>(std::towlower(letter));
  uselocale(own);
  return letters;
}

std::string loose_label_key(std::string_view label) {
  std::string key = label_key(label);
  if (key == "yes" || key == "no") return key == "yes" ? "1" : "0";
  const double number = parse_number(key);
  if (!(std::abs(number) < 0x1p53)) return key;
  return number == std::floor(number) ? shortest(number) : shortest(static_cast<float>(number));
}

}  // namespace bulkmetrics::host
