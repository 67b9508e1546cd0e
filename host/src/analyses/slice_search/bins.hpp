// Cuts a feature into a few bins, and puts conditions on those into words and into SQL.
#pragma once

#include "prepare/data.hpp"

namespace bulkmetrics::host {

class FeatureBins {
 public:
  /// Writes each row's bin to `target`. A category with fewer than `min_rows` rows is pooled.
  FeatureBins(const PreparedData& data, const Variable& variable, const Scores& numbers,
              const SliceSearch& search, i64 min_rows, u8* target);

  const std::string& name() const { return name_; }
  i32 size() const {
    return static_cast<i32>(values_.size()) + (has_others_ ? 1 : 0) + (has_missing_ ? 1 : 0);
  }
  bool has_ranges() const { return has_ranges_; }
  /// So many of the first bins are numbers in rising order, and neighbours among them can be
  /// joined.
  i32 ordered() const { return is_ordered_ ? static_cast<i32>(values_.size()) : 0; }

  /// A value, a range such as "[18, 25)", or "(other)". The missing value has no text.
  std::optional<std::string> text_of(kernels::Condition condition) const;
  std::string sql_of(kernels::Condition condition) const;

 private:
  Array<i32> bin_values(const PreparedData& data, const CheckedColumn& column,
                        const Array<u64>& ordinals, i64 min_rows);
  Array<i32> bin_ranges(Backend& backend, const Scores& numbers, const std::vector<double>& sample);
  std::string literal(i32 bin) const;

  std::string name_;
  std::string sql_;  // It gives the numbers or the text that were binned.
  /// The value of each bin or, for ranges, its lower edge. The pooled values and the missing one
  /// have the bins after these.
  std::vector<std::string> values_;
  bool is_text_;
  bool is_time_;
  bool is_ordered_;
  bool has_ranges_ = false;
  bool has_others_ = false;
  bool has_missing_ = false;
};

}  // namespace bulkmetrics::host
