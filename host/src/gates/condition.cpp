#include "gates/condition.hpp"

#include <algorithm>
#include <cmath>

#include "bulkmetrics/errors.hpp"
#include "core/suggestion.hpp"
#include "core/text.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics::host {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz_";

std::string_view trimmed(std::string_view text, std::string_view ends = kSpaces) {
  text.remove_prefix(std::min(text.find_first_not_of(ends), text.size()));
  return text.substr(0, text.find_last_not_of(ends) + 1);
}

[[noreturn]] void refuse(const std::string& text) {
  throw InputError(
      "cannot read the requirement " + quote(text),
      "write `require` like roc_auc.low>=0.8, f1[country=*]>=0.5 or diff.roc_auc.low>0");
}

/// Takes "diff.", "rel." or "gap." off the front, and returns it without the point.
std::string take_section(std::string& head) {
  const std::size_t end = head.find_first_of(".:");
  std::string kind(trimmed(std::string_view(head).substr(0, end)));
  if (end == kNowhere || (kind != "diff" && kind != "rel" && kind != "gap")) return "";
  head = trimmed(std::string_view(head).substr(end + 1));
  return kind;
}

/// Takes a field such as ".low" off the end. The point of "f0.5" starts none.
std::optional<std::string> take_field(std::string& text) {
  const std::size_t point = text.find_last_not_of(kLetters);
  if (point == kNowhere || text[point] != '.' || point + 1 == text.size()) return std::nullopt;
  std::string field = text.substr(point + 1);
  text = trimmed(std::string_view(text).substr(0, point));
  return field;
}

bool is_name_of_metric(const std::string& name) {
  return !name.empty() && kLetters.find(name[0]) != kNowhere &&
         name.find_first_not_of(cat(kLetters, "0123456789@.-^%")) == kNowhere && name.back() != '.';
}

/// A comma starts a new part only before another "name=", so values may hold commas. A gap's parts
/// have no values.
std::vector<std::string_view> split_scope(std::string_view scope, Section section) {
  std::vector<std::string_view> parts;
  std::size_t start = 0;
  for (std::size_t comma = scope.find(','); comma != kNowhere; comma = scope.find(',', comma + 1)) {
    const std::size_t next = scope.find_first_of(",=", comma + 1);
    if (section != Section::Gaps && (next == kNowhere || scope[next] == ',' || next == comma + 1))
      continue;
    parts.push_back(scope.substr(start, comma - start));
    start = comma + 1;
  }
  if (!scope.empty()) parts.push_back(scope.substr(start));
  return parts;
}

void read_scope(std::string_view scope, Condition& condition) {
  for (const std::string_view part : split_scope(scope, condition.section)) {
    const std::size_t equals = part.find('=');
    if (equals == kNowhere && condition.section != Section::Gaps) refuse(condition.text);
    const std::string name(trimmed(part.substr(0, equals)));
    const std::string value(equals == kNowhere ? "*"
                                               : trimmed(trimmed(part.substr(equals + 1)), "\"'"));
    if (condition.section == Section::Gaps && !is_selector(name) && value != "*") {
      throw InputError(
          cat("a gap spans all values of a column, but ", quote(condition.text), " names one"),
          "write `require` like gap.recall[sex].high<0.1");
    }
    const auto earlier = std::ranges::find(condition.scope, name, &ScopePart::name);
    (earlier != condition.scope.end() ? *earlier
                                      : condition.scope.emplace_back(ScopePart{name, {}}))
        .values.push_back(value);
  }
}

void check_field(const Condition& condition) {
  std::vector<std::string> fields = {"value", "low", "high"};
  if (condition.section == Section::Gaps) {
    fields.insert(fields.end(), {"ratio", "ratio_low", "ratio_high"});
  } else if (condition.section == Section::Comparisons) {
    fields.insert(fields.end(), {"std_error", "p_value", "p_adjusted", "relative", "relative_low",
                                 "relative_high"});
  } else {
    fields.insert(fields.end(),
                  {"std_error", "unweighted", "rows", "noise", "reference", "mean", "std"});
  }
  if (std::ranges::count(fields, condition.field) > 0) return;
  throw InputError(cat("there is no field ", quote(condition.field), " in ", quote(condition.text),
                       "; ", suggestion(condition.field, fields)));
}

}  // namespace

bool is_selector(std::string_view name) {
  constexpr std::array kSelectors = {"model", "baseline", "class", "average", "fold", "feature"};
  return std::ranges::count(kSelectors, name) > 0;
}

Condition::Condition(std::string_view written) : text(trimmed(written)) {
  const std::string_view all = text;
  const std::size_t close = all.rfind(']');
  const std::size_t sign_at = all.find_first_of("<>=", close == kNowhere ? 0 : close);
  if (sign_at == kNowhere) refuse(text);
  sign.push_back(all[sign_at]);
  if (all.substr(sign_at + 1).starts_with('=')) sign.push_back('=');
  const std::string_view number = trimmed(all.substr(sign_at + sign.size()));
  bound = parse_number(number.substr(number.starts_with('+') ? 1 : 0));
  if (sign == "=" || !std::isfinite(bound)) refuse(text);

  const std::size_t open = close == kNowhere ? sign_at : all.find('[');
  if (open > sign_at) refuse(text);
  std::string head = lowercase(std::string(trimmed(all.substr(0, open))));
  const std::string kind = take_section(head);
  if (!kind.empty()) section = kind == "gap" ? Section::Gaps : Section::Comparisons;
  field = take_field(head).value_or(field);
  if (close != kNowhere) {
    std::string tail = lowercase(std::string(trimmed(all.substr(close + 1, sign_at - close - 1))));
    field = take_field(tail).value_or(field);
    if (!tail.empty()) refuse(text);
    read_scope(all.substr(open + 1, close - open - 1), *this);
  }
  if (!is_name_of_metric(head)) refuse(text);
  written_metric = head;
  metric = main_name(head);
  check_field(*this);
  if (kind == "rel" && field == "std_error")
    throw InputError(
        cat("a relative change has no standard error, but ", quote(text), " names it"));
  if (kind == "rel" && (field == "value" || field == "low" || field == "high"))
    field = field == "value" ? "relative" : "relative_" + field;
  if (field == "mean" || field == "std") section = Section::Folds;
}

bool Condition::is_met_by(double number) const {
  return (sign[0] == '<' && number < bound) || (sign[0] == '>' && number > bound) ||
         (sign.size() == 2 && number == bound);
}

std::vector<std::string> Condition::slice_columns() const {
  std::vector<std::string> columns;
  for (const ScopePart& part : scope) {
    if (!is_selector(part.name)) columns.push_back(part.name);
  }
  return columns;
}

}  // namespace bulkmetrics::host
