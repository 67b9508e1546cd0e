// Turns Python arrays into the engine's inputs, and calls the engine from Python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "bulkmetrics/bulkmetrics.hpp"
#include "core/problem.hpp"

namespace bulkmetrics::python {

namespace nb = nanobind;
using namespace nb::literals;  // NOLINT(google-build-using-namespace)
using Array = nb::ndarray<nb::ro>;
using host::Names;

inline DataType type_of(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  const auto is = [&](Code code, int min_bits, int max_bits) {
    return dtype.code == static_cast<std::uint8_t>(code) && dtype.lanes == 1 &&
           dtype.bits >= min_bits && dtype.bits <= max_bits;
  };
  const auto widened = [&](DataType narrowest) {
    return static_cast<DataType>(static_cast<int>(narrowest) + std::countr_zero(dtype.bits / 8U));
  };
  if (is(Code::Bool, 8, 8)) return DataType::Bool;
  if (is(Code::Int, 8, 64)) return widened(DataType::Int8);
  if (is(Code::UInt, 8, 64)) return widened(DataType::UInt8);
  if (is(Code::Bfloat, 16, 16)) return DataType::BFloat16;
  if (is(Code::Float, 16, 16)) return DataType::Float16;
  if (is(Code::Float, 32, 64)) return dtype.bits == 32 ? DataType::Float32 : DataType::Float64;
  throw InputError(
      "an array holds something other than booleans, integers or floats of 16 to 64 bits");
}

inline int device_of(const Array& array) {
  const int type = array.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return kHost;
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value)
    return array.device_id();
  throw InputError("an array is on a device other than the CPU or a CUDA GPU",
                   "copy it to the CPU");
}

/// The columns of an array of one or two dimensions, which it keeps alive.
struct Buffer {
  Array array;
  std::vector<Column> columns;

  Buffer(const Array& values, const std::string& name, const std::optional<Names>& categories)
      : array(values) {
    if (array.ndim() != 1 && array.ndim() != 2) {
      throw InputError("an array has " + std::to_string(array.ndim()) + " dimensions, not 1 or 2");
    }
    Column column(array.data(), static_cast<std::int64_t>(array.shape(0)), type_of(array.dtype()),
                  device_of(array));
    const std::int64_t element = size_of(column.type);
    const std::size_t width = array.ndim() == 2 ? array.shape(1) : 1;
    column.stride = array.stride(0) * element;
    column.name = width == 1 ? name : "";
    column.categories = categories;
    for (std::size_t index = 0; index < width; ++index) {
      columns.push_back(column);
      if (width > 1)
        column.data = static_cast<const std::byte*>(column.data) + array.stride(1) * element;
    }
  }
};

using Buffers = std::vector<const Buffer*>;

/// Raises a pending Ctrl-C, and passes the share of the work that is done to the caller's listener.
inline void report_progress(nb::handle listener, double share) {
  const nb::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  if (!listener.is_none()) listener(share);
}

inline std::function<void(double)> listener_of(nb::handle progress) {
  return [progress](double share) { report_progress(progress, share); };
}

/// Runs `call(options)` without the GIL.
template <class Call>
Report run(Options options, nb::handle progress, const Call& call) {
  options.progress = listener_of(progress);
  const nb::gil_scoped_release unlock;
  return call(options);
}

inline EngineOptions engine_options(Device device, std::optional<int> gpu, int threads) {
  // Use the legacy default stream, which DLPack numbers 1, because every producer supports it.
  return {device, gpu, threads, std::make_optional<void*>(nullptr)};
}

using ModelParts =
    std::tuple<std::string, Buffers, Buffers, std::optional<double>, std::string, Buffers>;
using Roles = std::map<std::string, Buffers>;

/// A data set, and the arrays that its columns refer to.
struct Table {
  Dataset dataset;
  std::map<std::string, Columns> columns;  // The key is a role, such as "label" or "weight".
  std::vector<Array> arrays;

  /// If `runs` is true, each prediction column of the only model becomes a model of its own.
  Table(Task task, const Roles& roles, const std::vector<ModelParts>& model_parts,
        const std::vector<Buffers>& slices, const Names& classes,
        const std::optional<std::string>& positive, bool logits, bool runs) {
    for (const auto& [role, buffers] : roles) columns[role] = keep(buffers);
    std::vector<Model> models;
    models.reserve(model_parts.size());
    for (const auto& [name, scores, predictions, threshold, training_run, own] : model_parts)
      models.push_back({name, keep(scores), keep(predictions), threshold, training_run, keep(own)});
    if (runs) models = split_runs(models.at(0).predictions);
    Rows rows;
    for (const auto& [role, column] : host::kRowColumns) rows.*column = one(role);
    for (const Buffers& crossed : slices) rows.slices.push_back(keep(crossed));
    rows.columns = columns["formula"];
    dataset.features = columns["feature"].list;
    dataset.categorical = columns["categorical"].list;
    const std::optional<Column> group = one("group");
    dataset.input = host::info_of(task).to_input({task, columns["label"].list, models, rows, logits,
                                                  classes, positive, group ? &*group : nullptr});
  }

  std::optional<Column> one(const std::string& role) const {
    const auto found = columns.find(role);
    if (found == columns.end()) return std::nullopt;
    if (found->second.list.size() == 1) return found->second.list[0];
    throw InputError("there are " + std::to_string(found->second.list.size()) + " " + role +
                     " columns where one is needed");
  }

 private:
  Columns keep(const Buffers& buffers) {
    Columns all;
    for (const Buffer* buffer : buffers) {
      arrays.push_back(buffer->array);
      all.list.insert(all.list.end(), buffer->columns.begin(), buffer->columns.end());
    }
    return all;
  }

  static std::vector<Model> split_runs(const Columns& predictions) {
    std::vector<Model> runs;
    for (const Column& column : predictions.list) {
      const std::string name = "run " + std::to_string(runs.size());
      runs.push_back({name, {}, column.name.empty() ? column.named(name) : column});
    }
    return runs;
  }
};

}  // namespace bulkmetrics::python
