#include "storage/archive.hpp"
#include "support/backends.hpp"

namespace bulkmetrics::test {
namespace {

/// Gives an option of any type a value other than its default.
template <class T>
void change(T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    value = !value;
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(static_cast<int>(value) + 1);
  } else if constexpr (std::is_arithmetic_v<T>) {
    value += 3;
  } else if constexpr (std::is_same_v<T, ForGates>) {
    value = {{"f1"}, {{"country"}}, true};
  } else if constexpr (requires { typename T::mapped_type; }) {
    value["wer"] = Better::Lower;
  } else if constexpr (requires { value.has_value(); }) {
    change(value.emplace());
  } else {
    change(value.emplace_back());
  }
}

template <>
void change(std::string& value) {
  value += "x";
}

TEST(StoredOptions, EachOneSurvives) {
  const host::Bytes defaults = host::to_bytes(Options{});
  Options all;
  host::for_each_option(all, [&](std::string_view wanted, const auto& /*member*/) {
    Options options;
    host::for_each_option(options, [&](std::string_view name, auto& member) {
      if (name == wanted) change(member);
    });
    const host::Bytes stored = host::to_bytes(options);
    EXPECT_NE(stored.text(), defaults.text()) << wanted;
    EXPECT_EQ(host::to_bytes(host::from_bytes<Options>(stored)).text(), stored.text()) << wanted;
  });
}

TEST(StoredOptions, NumberedNamesAndAlikeColumnsAreCounted) {
  host::Names names;
  for (int name = 0; name < 1000; ++name) names.push_back(std::to_string(name));
  names.emplace_back("other");
  EXPECT_LT(host::to_bytes(names).size, 40);
  EXPECT_EQ(host::from_bytes<host::Names>(host::to_bytes(names)), names);
  const std::vector<float> values(2000);
  const host::Bytes columns = host::to_bytes(Columns::row_major(values, 1000));
  EXPECT_LT(columns.size, 60);
  EXPECT_EQ(host::from_bytes<Columns>(columns).list.size(), 1000);
  EXPECT_EQ(host::from_bytes<Columns>(columns).list[0].type, DataType::Float32);
}

}  // namespace
}  // namespace bulkmetrics::test
