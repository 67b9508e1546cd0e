// Lists every option once, and names the choices. The Python binding, saved accumulators and a
// report's settings all follow from these lists.
#pragma once

#include "bulkmetrics/engine.hpp"
#include "core/base.hpp"

namespace bulkmetrics::host {

template <class T>
struct OptionField {
  const char* name;
  T& member;
  i64 format = 1;  // The first accumulator format that stores it.
};
template <class T>
OptionField(const char*, T&, i64 = 1) -> OptionField<T>;

// The order of these lists is the stored format, so a new option goes last. Each list starts by
// naming all members of its struct, so that it does not compile until a new one is added.
inline auto option_fields(Bootstrap& all) {
  auto& [resamples, seed, confidence, interval, scheme, keep_resamples, bands, condense] = all;
  return std::tuple(OptionField{"resamples", resamples}, OptionField{"seed", seed},
                    OptionField{"confidence", confidence}, OptionField{"interval", interval},
                    OptionField{"scheme", scheme}, OptionField{"keep_resamples", keep_resamples},
                    OptionField{"bands", bands}, OptionField{"condense", condense, 2});
}

inline auto option_fields(Options& all) {
  auto& [metrics, averages, bootstrap, missing, curves, figures, progress, train_rows, memory_limit,
         compare, ignore_label, lower_is_better, gain, relevant_from, gaps, min_rows, for_gates,
         better, macro_over, function] = all;
  return std::tuple_cat(
      std::tuple(OptionField{"metrics", metrics}, OptionField{"averages", averages}),
      option_fields(bootstrap),
      std::tuple(OptionField{"missing", missing}, OptionField{"curves", curves},
                 OptionField{"figures", figures}, OptionField{"train_rows", train_rows},
                 OptionField{"compare", compare, 3}, OptionField{"ignore_label", ignore_label, 3},
                 OptionField{"lower_is_better", lower_is_better, 3}, OptionField{"gain", gain, 3},
                 OptionField{"relevant_from", relevant_from, 3}, OptionField{"gaps", gaps, 3},
                 OptionField{"min_rows", min_rows, 3}, OptionField{"memory_limit", memory_limit},
                 OptionField{"for_gates", for_gates, 4}, OptionField{"better", better, 5},
                 OptionField{"macro_over", macro_over, 5}));
}

/// Calls `use(name, member)` for each option.
template <class Use>
void for_each_option(Options& options, const Use& use) {
  std::apply([&](auto... field) { (use(field.name, field.member), ...); }, option_fields(options));
}

/// The names of an enum's values, in their order.
template <class Enum>
constexpr auto kChoices = std::array<std::string_view, 0>{};
template <>
inline constexpr auto kChoices<Interval> =
    std::to_array<std::string_view>({"auto", "percentile", "bca", "wilson", "delong", "student_t",
                                     "corrected_t", "mover", "widened", "debiased"});
template <>
inline constexpr auto kChoices<Scheme> = std::to_array<std::string_view>({"poisson", "multinomial",
                                                                          "stratified"});
template <>
inline constexpr auto kChoices<Condense> = std::to_array<std::string_view>({"auto", "always",
                                                                            "never"});
template <>
inline constexpr auto kChoices<Missing> = std::to_array<std::string_view>({"error", "drop",
                                                                           "mask"});
template <>
inline constexpr auto kChoices<Average> = std::to_array<std::string_view>({"class", "macro",
                                                                           "micro", "weighted"});
template <>
inline constexpr auto kChoices<Compare> = std::to_array<std::string_view>({"first", "best", "all"});
template <>
inline constexpr auto kChoices<Gain> = std::to_array<std::string_view>({"linear", "exponential"});
template <>
inline constexpr auto kChoices<Better> = std::to_array<std::string_view>({"higher", "lower"});
template <>
inline constexpr auto kChoices<Simpler> = std::to_array<std::string_view>({"auto", "lower",
                                                                           "higher"});
template <>
inline constexpr auto kChoices<Device> = std::to_array<std::string_view>({"auto", "cpu", "cuda"});
template <>
inline constexpr auto kChoices<Analysis> =
    std::to_array<std::string_view>({"evaluation", "threshold", "drift", "learning_curve",
                                     "validation_curve", "bias_variance", "leaks"});
template <>
inline constexpr auto kChoices<BandKind> = std::to_array<std::string_view>({"roc", "pr"});

template <class Enum>
std::string name_of_choice(Enum value) {
  return std::string(kChoices<Enum>.at(static_cast<std::size_t>(value)));
}

}  // namespace bulkmetrics::host
