#include "binding/bindings.hpp"

#include <cmath>
#include <set>

#include "binding/tensors.hpp"
#include "core/uploads.hpp"

namespace bulkmetrics::python {
namespace {

using host::i64;
using host::Session;
using kernels::Accepted;
using kernels::u64;
using kernels::View;

/// Up to this many values are downloaded and read. A longer run is first tested on its own device.
constexpr i64 kRunValues = 256;
/// The searched prefix of the rows grows by this factor each time.
constexpr i64 kGrowth = 16;

/// Gathers a view's first few distinct values and its first non-integer value, leaving out NaN.
///
/// It halves the rows until it reaches those with such a value, so it downloads one short run for
/// each value that it finds, however many rows there are.
class Sampler {
 public:
  Sampler(const Session& session, i64 max_distinct)
      : session_(session), backend_(session.workspace.backend()), max_distinct_(max_distinct) {}

  /// Returns the bytes of the sampled elements, in the view's own type.
  std::vector<std::byte> sample(const View& view) && {
    // The first rows usually hold all that is wanted, and then no other row is read.
    i64 end = std::min(view.rows, rows_in_run(view));
    read(host::rows_of(view, {0, end}));
    while (end < view.rows) {
      const i64 begin = std::exchange(end, std::min(view.rows, end * kGrowth));
      search(host::rows_of(view, {begin, end}));
    }
    return std::move(elements_);
  }

 private:
  static i64 rows_in_run(const View& view) { return std::max<i64>(kRunValues / view.columns, 1); }

  bool wants_distinct() const { return std::ssize(ordinals_) < max_distinct_; }

  void search(const View& view) {
    session_.poll();
    if (!holds_wanted_value(view)) return;
    if (view.rows <= rows_in_run(view)) return read(view);
    search(host::rows_of(view, {0, view.rows / 2}));
    search(host::rows_of(view, {view.rows / 2, view.rows}));
  }

  void read(const View& view) {
    const i64 size = size_of(view.type);
    std::vector<std::byte> bytes(view.size() * size);
    download(session_.workspace, view, bytes.data());
    const View run = host::dense(bytes.data(), view.type, view.size());
    for (i64 row = 0; row < run.rows; ++row) {
      const double number = run.number(row);
      if (std::isnan(number)) continue;
      const bool is_first_fraction = !has_fraction_ && number != std::floor(number);
      const bool is_new = wants_distinct() && ordinals_.insert(run.ordinal(row)).second;
      has_fraction_ |= is_first_fraction;
      if (is_new || is_first_fraction)
        elements_.insert(elements_.end(), run.address(row, 0), run.address(row, 0) + size);
    }
  }

  bool holds_wanted_value(const View& view) const {
    if (wants_distinct()) return holds_new_value(view);
    return !has_fraction_ && is_floating(view.type) &&
           backend_.reject({view, {.whole = true, .nan = true}}).count > 0;
  }

  bool holds_new_value(const View& view) const {
    const kernels::ColumnStats stats = backend_.column_stats(view);
    if (!stats.has_nan()) {
      const u64 low = stats.extent.low;
      const u64 high = stats.extent.high;
      if (!ordinals_.contains(low) || !ordinals_.contains(high)) return true;
      const bool has_room_between = (high - low) >> stats.unused_bits() > 1;
      if (!has_room_between || stats.is_zeros_and_ones()) return false;
    }
    std::set<double> numbers;
    for (const u64 ordinal : ordinals_) numbers.insert(kernels::number_of(ordinal, view.type));
    if (holds_other_than(view, numbers)) return true;

    // The tests compare doubles, which round away the low bits of a very large integer.
    const bool is_rounded =
        !is_floating(view.type) && std::max(-stats.min(), stats.max()) >= 0x1p53;
    if (!is_rounded) return false;
    static_assert(std::endian::native == std::endian::little);
    View low_halves = view;
    low_halves.type = DataType::UInt32;
    numbers.clear();
    for (const u64 ordinal : ordinals_) numbers.insert(static_cast<std::uint32_t>(ordinal));
    return holds_other_than(low_halves, numbers);
  }

  /// Tells whether the view has an element that is neither NaN nor one of `numbers`.
  bool holds_other_than(const View& view, const std::set<double>& numbers) const {
    const auto count = [&](const Accepted& accepted) {
      return view.size() - backend_.reject({view, accepted}).count;
    };
    i64 known = is_floating(view.type) ? view.size() - count({}) : 0;
    for (const double number : numbers) known += count({.low = number, .high = number});
    return known < view.size();
  }

  const Session& session_;
  host::Backend& backend_;
  i64 max_distinct_;
  std::set<u64> ordinals_;
  bool has_fraction_ = false;
  std::vector<std::byte> elements_;
};

nb::bytes sample(Engine& engine, const Buffer& buffer, std::optional<i64> rows, i64 max_distinct) {
  std::vector<std::byte> elements;
  if (buffer.array.size() > 0) {
    run_beside(engine, buffer.columns[0], [&](const Session& session) {
      const View view = stage(session.workspace, buffer.columns);
      const i64 end = std::min(view.rows, rows.value_or(view.rows));
      elements = Sampler(session, max_distinct).sample(host::rows_of(view, {0, end}));
    });
  }
  return nb::bytes(elements.data(), elements.size());
}

}  // namespace

void bind_sample(nb::class_<Engine>& engine) {
  engine.def("sample", sample, "buffer"_a, "rows"_a.none(), "max_distinct"_a);
}

}  // namespace bulkmetrics::python
