#include "report/json.hpp"

#include <charconv>
#include <cstdio>

#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

/// Removes the first character from UTF-8 text. A stray byte gives the replacement character.
char32_t take_character(std::string_view& text) {
  const auto first = static_cast<u8>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  text.remove_prefix(1);
  if (length == 0) return first;
  if (length == 1 || length > 4 || length > text.size() + 1) return 0xFFFD;
  char32_t code = first & (0x7F >> length);
  for (std::size_t used = 1; used < length; ++used, text.remove_prefix(1)) {
    if (std::countl_one(static_cast<u8>(text[0])) != 1) return 0xFFFD;
    code = code << 6 | (text[0] & 0x3F);
  }
  return code <= 0x10FFFF ? code : 0xFFFD;
}

/// Appends values to `json`. The text is ASCII, so that no terminal acts on any of it.
struct JsonWriter {
  std::string json;

  void operator()(Absent /*value*/) {}
  void operator()(std::nullptr_t /*value*/) { json += "null"; }
  void operator()(bool flag) { json += flag ? "true" : "false"; }
  void operator()(i64 integer) { json += shortest(integer); }

  void operator()(double number) {
    if (std::isfinite(number)) return append_number(number, json);
    json += std::isnan(number) ? "null" : number > 0 ? R"("inf")" : R"("-inf")";
  }

  void operator()(const std::string& text) {
    constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
    json += '"';
    for (std::string_view rest = text; !rest.empty();) {
      const char32_t code = take_character(rest);
      if (code >= ' ' && code <= '~' && code != '"' && code != '\\') {
        json += static_cast<char>(code);
      } else if (const auto place = kEscaped.find(static_cast<char>(code));
                 code < 128 && place < kEscaped.size()) {
        json += {'\\', "\"\\bfnrt"[place]};
      } else {
        if (code > 0xFFFF) escape(0xD800 + ((code - 0x10000) >> 10));
        escape(code > 0xFFFF ? 0xDC00 + (code & 0x3FF) : code);
      }
    }
    json += '"';
  }

  void operator()(const SliceKey& key) {
    json += '{';
    for (const auto& [column, value] : key) {
      start_field(column);
      value ? (*this)(*value) : (*this)(nullptr);
    }
    json += '}';
  }

  void operator()(const SliceKey* key) { (*this)(*key); }

  void operator()(const NumberList& list) {
    if (list.columns == 0) return (*this)(list.values);
    each(list.values.size() / list.columns,
         [&](std::size_t row) { (*this)(list.values.subspan(row * list.columns, list.columns)); });
  }

  template <std::ranges::random_access_range List>
  void operator()(const List& list) {
    each(list.size(), [&](std::size_t index) { (*this)(list[index]); });
  }

  /// Appends the fields of one record, and closes it.
  void finish_record(const Report& report, const Fields& fields, i64 record) {
    for (const Field& field : fields) {
      const FieldValue value = field.get(report, record);
      if (std::holds_alternative<Absent>(value)) continue;
      json.append(json.back() == '{' ? "\"" : ", \"").append(field.name).append("\": ");
      const auto write_record = [&](i64 own) {
        json += '{';
        finish_record(report, field.fields, own);
      };
      if (field.type == FieldType::Section) {
        each(std::get<i64>(value), write_record);
      } else {
        field.type == FieldType::Record ? write_record(0) : std::visit(*this, value);
      }
    }
    json += '}';
  }

  void start_field(const std::string& name) {
    if (json.back() != '{') json += ", ";
    (*this)(name);
    json += ": ";
  }

 private:
  void escape(unsigned unit) {
    std::array<char, 16> digits;
    json.append(digits.data(), std::snprintf(digits.data(), digits.size(), "\\u%04x", unit));
  }

  template <class Write>
  void each(std::size_t size, const Write& write) {
    json += '[';
    for (std::size_t index = 0; index < size; ++index) {
      if (index > 0) json += ", ";
      write(index);
    }
    json += ']';
  }
};

/// As in Python, an option is recorded if readers need it, or if it differs from its default.
void write_settings(const Report& report, JsonWriter& write) {
  const Names needed = {"resamples", "seed", "confidence", "scheme", "figures"};
  const auto texts_of = [](Options options) {
    std::map<std::string, std::string> texts;
    for_each_option(options, [&]<class T>(const char* name, const T& member) {
      JsonWriter own;
      if constexpr (std::is_same_v<T, u64>) {
        own.json = shortest(member);
      } else if constexpr (std::is_same_v<T, decltype(Options::better)>) {
        own.json = "{";
        for (const auto& [formula, direction] : member) {
          own.start_field(formula);
          own(name_of_choice(direction));
        }
        own.json += '}';
      } else if constexpr (field_type_of<T>() != FieldType::List || std::is_same_v<T, Names>) {
        std::visit(own, field_value_of(member));
      }
      texts[name] = own.json;
    });
    return texts;
  };
  write.json += R"("settings": {"columns": {)";
  for (const auto& [role, names] : report.columns) {
    write.start_field(role);
    write(names);
  }
  write.json += report.search_depth ? cat(R"(}, "depth": )", *report.search_depth) : "}";
  const auto defaults = texts_of({});
  for (const auto& [name, text] : texts_of(report.options)) {
    if (text == defaults.at(name) && std::ranges::count(needed, name) == 0) continue;
    write.start_field(name);
    write.json += text;
  }
  write.json += '}';
}

}  // namespace

void append_number(double number, std::string& text) {
  const bool is_fixed = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e16);
  std::array<char, 32> digits;
  text.append(digits.data(),
              std::to_chars(digits.data(), digits.data() + digits.size(), number,
                            is_fixed ? std::chars_format::fixed : std::chars_format::scientific)
                  .ptr);
  if (is_fixed && number == std::floor(number)) text += ".0";
}

std::string report_json(const Report& report, std::string head) {
  constexpr std::size_t kBytesPerRecord = 512;
  JsonWriter write{std::move(head)};
  write.json.pop_back();
  write.json.reserve((report.results.size() + report.comparisons.size()) * kBytesPerRecord);
  write.finish_record(report, report_fields(), 0);
  return std::move(write.json += '\n');
}

}  // namespace bulkmetrics::host

std::string bulkmetrics::Report::to_json() const {
  host::JsonWriter write{host::cat(R"({"schema": )", host::kSchema, R"(, "version": ")", BM_VERSION,
                                   R"(", "gates": [], )")};
  host::write_settings(*this, write);
  return host::report_json(*this, write.json + '}');
}
