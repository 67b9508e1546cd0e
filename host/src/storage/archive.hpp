// Serialises values for other threads and processes, for spill files and for saved accumulators.
//
// A struct lists its members with BM_FIELDS, or else is copied as it lies in memory. `Bytes`
// members are aligned to 8 bytes, so that they can be read without a copy.
#pragma once

#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "bulkmetrics/errors.hpp"
#include "bulkmetrics/inputs.hpp"
#include "bulkmetrics/report.hpp"
#include "core/option_fields.hpp"
#include "core/task.hpp"
#include "storage/bytes.hpp"

namespace bulkmetrics::host {

/// The format that this release writes. There are no tags, so the order of a stored struct's fields
/// is the format. To add a field, raise this number and list the field as `AddedIn{number, field}`.
constexpr i64 kFormat = 5;

template <class T>
auto fields_of(T& value) -> decltype(value.fields()) {
  return value.fields();
}

// These list the fields of public and kernel structs, which lack BM_FIELDS. Column data is omitted.
inline auto fields_of(Column& c) { return std::tie(c.size, c.type, c.name, c.categories); }
inline auto fields_of(Model& m) {
  return list_fields(m.name, m.scores, m.predictions, m.threshold, AddedIn{4, m.training_run},
                     AddedIn{5, m.columns});
}
inline auto fields_of(Rows& r) {
  return list_fields(r.weight, r.count, r.cluster, r.slices, r.fold, r.repeat, AddedIn{4, r.time},
                     AddedIn{5, r.columns});
}
inline auto fields_of(ModelSummary& m) { return std::tie(m.name, m.threshold); }
inline auto fields_of(Warning& w) { return std::tie(w.code, w.message); }
inline auto fields_of(ForGates& f) { return std::tie(f.metrics, f.slicings, f.gaps); }
inline auto fields_of(Bootstrap& b) { return option_fields(b); }
inline auto fields_of(Options& o) { return option_fields(o); }
inline auto fields_of(ColumnStats& s) { return std::tie(s.extent, s.type); }
inline auto fields_of(Resampling& r) {
  return std::tie(r.kind, r.resamples, r.seed, r.strata, r.skipped, r.buckets.size,
                  r.buckets.are_hashed);
}
inline auto fields_of(kernels::SweepRequest& r) {
  return std::tie(r.segments, r.resampling, r.metrics, r.band_points, r.negative_weight, r.starts,
                  r.ignores_weights);
}
inline auto fields_of(kernels::CurveRequest& r) {
  return std::tie(r.max_points, r.negative_weight, r.starts, r.groups);
}
inline auto fields_of(kernels::Curves& c) { return std::tie(c.points, c.offsets); }
template <class A, class B>
auto fields_of(std::pair<A, B>& pair) {
  return std::tie(pair.first, pair.second);
}

template <class T>
concept HasFields = requires(T& value) {
  fields_of(value);
};

template <class T>
concept IsPlain = std::is_trivially_copyable_v<T> && !HasFields<T>;

/// Measures, writes or reads a value. All three share one traversal, so that they cannot disagree.
class Archive {
 public:
  enum class Mode : u8 { Measure, Write, Read };

  /// Reading bytes of an older `format` leaves the members that were added since as they are.
  Archive(Mode mode, Bytes bytes, i64 format = kFormat)
      : mode_(mode), bytes_(std::move(bytes)), format_(format) {}

  i64 position() const { return position_; }

  template <HasFields T>
  void pass(T& value) {
    std::apply([this](auto&&... members) { (this->pass(members), ...); }, fields_of(value));
  }

  template <class T>
  void pass(AddedIn<T>& added) {
    if (format_ >= added.format) pass(added.member);
  }

  template <class T>
  void pass(OptionField<T>& option) {
    if (option.format > kFormat) throw std::logic_error("an option needs a higher kFormat");
    if (format_ >= option.format) pass(option.member);
  }

  template <IsPlain T>
  void pass(T& value) {
    transfer(&value, sizeof(T));
  }

  void pass(std::string& text) {
    text.resize(length(text.size()));
    transfer(text.data(), std::ssize(text));
  }

  void pass(Bytes& value) {
    const auto size = static_cast<i64>(length(value.size));
    u64 padding = 0;
    transfer(&padding, -position_ & 7);
    if (mode_ != Mode::Read && value.data() != nullptr) return transfer(value.writable(), size);
    advance(size);  // A size without data leaves room for the writer to fill.
    if (mode_ == Mode::Read) value = bytes_.part({position_ - size, position_});
  }

  template <class T>
  void pass(std::vector<T>& values) {
    values.resize(length(values.size()));
    if constexpr (std::is_arithmetic_v<T> ||
                  (IsPlain<T> && !requires(T value) { value.has_value(); })) {
      transfer(values.data(), std::ssize(values) * static_cast<i64>(sizeof(T)));
    } else {
      for (T& value : values) pass(value);
    }
  }

  /// Since format 4, the names "0", "1" and so on of a large vocabulary are only counted.
  void pass(Names& names) {
    i64 numbered = 0;
    while (numbered < std::ssize(names) && names[numbered] == std::to_string(numbered)) ++numbered;
    pass_beyond(numbered, names, [](i64 index) { return std::to_string(index); });
  }

  /// The unnamed columns of a matrix are likewise counted, and only the last is stored.
  void pass(Columns& columns) {
    std::vector<Column>& list = columns.list;
    i64 alike = 0;
    while (alike + 1 < std::ssize(list) && fields_of(list[alike]) == fields_of(list.back()))
      ++alike;
    pass_beyond(alike, list, [&](i64 /*index*/) { return list.at(list.size() - 1); });
  }

  template <class T>
  void pass(std::set<T>& values) {
    std::vector<T> listed(values.begin(), values.end());
    pass(listed);
    if (mode_ == Mode::Read) values = {listed.begin(), listed.end()};
  }

  template <class Key, class T, class Less>
  void pass(std::map<Key, T, Less>& values) {
    const std::size_t size = length(values.size());
    for (auto& [key, value] : values) {
      pass(const_cast<Key&>(key));
      pass(value);
    }
    for (std::size_t read = 0; mode_ == Mode::Read && read < size; ++read) {
      Key key{};
      pass(key);
      pass(values[key]);
    }
  }

  template <class T>
  void pass(std::optional<T>& value) {
    u8 present = value ? 1 : 0;
    pass(present);
    if (present != 0) pass(value ? *value : value.emplace());
  }

  template <class... T>
  void pass(std::variant<T...>& value) {
    u64 index = value.index();
    pass(index);
    u64 place = 0;
    if (mode_ == Mode::Read) ((place++ == index ? void(value.template emplace<T>()) : void()), ...);
    std::visit([this](auto& held) { this->pass(held); }, value);
  }

 private:
  /// Passes a list whose first `implied` items are not stored, since `make` gives them again.
  template <class T, class Make>
  void pass_beyond(i64 implied, std::vector<T>& items, const Make& make) {
    implied = std::min(implied, kMaxClasses);
    if (format_ >= 4) pass(implied);
    if (implied < 0 || implied > kMaxClasses) throw InputError("the saved data is damaged");
    const std::size_t stored = length(mode_ == Mode::Read ? 0 : items.size() - implied);
    if (mode_ == Mode::Read) items.resize(implied + stored);
    for (std::size_t index = implied; index < items.size(); ++index) pass(items[index]);
    for (i64 index = 0; mode_ == Mode::Read && index < implied; ++index) items[index] = make(index);
  }

  void advance(i64 size) {
    if (mode_ == Mode::Read && (size < 0 || size > bytes_.size - position_))
      throw InputError("the saved data is cut short or damaged");
    position_ += size;
  }

  std::size_t length(std::size_t own) {
    auto size = static_cast<i64>(own);
    pass(size);
    advance(size);  // Check the length before allocating: each element takes at least one byte.
    position_ -= size;
    return size;
  }

  void transfer(void* value, i64 size) {
    advance(size);
    if (size == 0 || mode_ == Mode::Measure) return;
    std::byte* place = bytes_.writable() + position_ - size;
    mode_ == Mode::Read ? std::memcpy(value, place, size) : std::memcpy(place, value, size);
  }

  Mode mode_;
  Bytes bytes_;
  i64 format_;
  i64 position_ = 0;
};

template <class... T>
Bytes to_bytes(const T&... values) {
  Archive measure(Archive::Mode::Measure, {});
  (measure.pass(const_cast<T&>(values)), ...);
  Bytes bytes = Bytes::allocate(measure.position());
  Archive write(Archive::Mode::Write, bytes);
  (write.pass(const_cast<T&>(values)), ...);
  return bytes;
}

template <class T>
T from_bytes(const Bytes& bytes, i64 format = kFormat) {
  T value{};
  Archive(Archive::Mode::Read, bytes, format).pass(value);
  return value;
}

}  // namespace bulkmetrics::host
