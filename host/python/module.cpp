// The engine as `bulkmetrics._core`. bulkmetrics/_core.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "bulkmetrics/bulkmetrics.hpp"
#include "document.hpp"

namespace bulkmetrics::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;  // NOLINT(google-build-using-namespace)
using Array = nb::ndarray<nb::ro>;
using Names = std::vector<std::string>;

DataType type_of(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  const auto is = [&](Code code, int least_bits, int most_bits) {
    return dtype.code == static_cast<std::uint8_t>(code) && dtype.lanes == 1 &&
           dtype.bits >= least_bits && dtype.bits <= most_bits;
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

int device_of(const Array& array) {
  const int type = array.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return kHost;
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value)
    return array.device_id();
  throw InputError("an array is on a device other than the CPU or a CUDA GPU",
                   "copy it to the CPU");
}

/// The columns of an array of one or two dimensions, which it keeps alive.
struct Block {
  Array array;
  std::vector<Column> columns;

  Block(const Array& values, const std::string& name, const std::optional<Names>& categories)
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

using Blocks = std::vector<const Block*>;

Columns columns_of(const Blocks& blocks) {
  Columns all;
  for (const Block* block : blocks)
    all.list.insert(all.list.end(), block->columns.begin(), block->columns.end());
  return all;
}

std::optional<Column> one_column(const Blocks& blocks, const std::string& role) {
  Columns all = columns_of(blocks);
  if (blocks.empty()) return std::nullopt;
  if (all.list.size() == 1) return std::move(all.list[0]);
  throw InputError("there are " + std::to_string(all.list.size()) + " " + role +
                   " columns where one is needed");
}

/// Lets Ctrl-C through, and tells the caller's function how far the work is.
void report_progress(nb::handle listener, double share) {
  const nb::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  if (!listener.is_none()) listener(share);
}

template <class Input>
Report run(Engine& engine, const Input& input, const Options& options) {
  const nb::gil_scoped_release unlock;
  return engine.evaluate(input, options);
}

using ModelParts = std::tuple<std::string, Blocks, Blocks, std::optional<double>>;

Report evaluate(Engine& engine, Task task, const Blocks& labels,
                const std::vector<ModelParts>& model_parts, const Names& classes,
                const std::optional<std::string>& positive, bool logits, const Blocks& weight,
                const Blocks& count, const Blocks& cluster, const Blocks& group,
                const std::vector<Blocks>& slices, Options options, nb::handle progress) {
  options.progress = [progress](double share) { report_progress(progress, share); };
  std::vector<Model> models;
  models.reserve(model_parts.size());
  for (const auto& [name, scores, predictions, threshold] : model_parts) {
    models.push_back({name, columns_of(scores), columns_of(predictions), threshold});
  }
  Rows rows{one_column(weight, "weight"), one_column(count, "count"),
            one_column(cluster, "cluster")};
  for (const Blocks& crossed : slices) rows.slices.push_back(columns_of(crossed));
  if (task == Task::Multilabel) {
    return run(engine,
               Multilabel{columns_of(labels), std::move(models), classes, logits, std::move(rows)},
               options);
  }
  Column label = one_column(labels, "label").value_or(Column());
  if (task == Task::Regression) {
    return run(engine, Regression{std::move(label), std::move(models), std::move(rows)}, options);
  }
  if (task == Task::Multiclass) {
    return run(engine,
               Multiclass{std::move(label), std::move(models), classes, logits, std::move(rows)},
               options);
  }
  return run(engine,
             Binary{std::move(label), std::move(models), positive, logits,
                    one_column(group, "group"), std::move(rows)},
             options);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* name, const auto&... arguments) {
    const nb::object type = nb::module_::import_("bulkmetrics._errors").attr(name);
    PyErr_SetObject(type.ptr(), type(arguments...).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("InputError", error.problem(), error.advice(), error.row());
  } catch (const DeviceError& error) {
    raise("DeviceError", std::string(error.what()));
  }
}

void bind_choices(nb::module_& module) {
  nb::enum_<Task>(module, "Task")
      .value("binary", Task::Binary)
      .value("multiclass", Task::Multiclass)
      .value("multilabel", Task::Multilabel)
      .value("regression", Task::Regression);
  nb::enum_<Interval>(module, "Interval")
      .value("auto", Interval::Auto)
      .value("percentile", Interval::Percentile)
      .value("bca", Interval::Bca)
      .value("wilson", Interval::Wilson)
      .value("delong", Interval::DeLong);
  nb::enum_<Scheme>(module, "Scheme")
      .value("poisson", Scheme::Poisson)
      .value("multinomial", Scheme::Multinomial)
      .value("stratified", Scheme::Stratified);
  nb::enum_<Missing>(module, "Missing").value("error", Missing::Error).value("drop", Missing::Drop);
  nb::enum_<Average>(module, "Average")
      .value("macro", Average::Macro)
      .value("micro", Average::Micro)
      .value("weighted", Average::Weighted)
      .value("class", Average::None);
  nb::enum_<Device>(module, "Device")
      .value("auto", Device::Auto)
      .value("cpu", Device::Cpu)
      .value("cuda", Device::Cuda);
}

void bind(nb::module_& module) {
  nb::register_exception_translator(translate);
  bind_choices(module);
  module.attr("version") = BM_VERSION;
  module.def("gpu_count", gpu_count);
  module.def("metric_names", metric_names);

  nb::class_<Block>(module, "Block")
      .def(nb::init<const Array&, const std::string&, const std::optional<Names>&>(),
           "values"_a.noconvert(), "name"_a, "categories"_a = nb::none())
      .def_prop_ro("width", [](const Block& block) { return block.columns.size(); });

  nb::class_<Options>(module, "Options")
      .def(
          "__init__",
          [](Options* self, const Names& metrics, const std::vector<Average>& averages,
             std::int64_t resamples, std::uint64_t seed, double confidence, Interval interval,
             Scheme scheme, bool keep_resamples, std::int64_t bands, Missing missing,
             std::int64_t curves, bool figures) {
            new (self)
                Options{metrics,
                        averages,
                        {resamples, seed, confidence, interval, scheme, keep_resamples, bands},
                        missing,
                        curves,
                        figures};
          },
          "metrics"_a, "averages"_a, "resamples"_a, "seed"_a, "confidence"_a, "interval"_a,
          "scheme"_a, "keep_resamples"_a, "bands"_a, "missing"_a, "curves"_a, "figures"_a);

  nb::class_<Report>(module, "Report").def("document", document_of);

  nb::class_<Engine>(module, "Engine")
      .def(
          "__init__",
          [](Engine* self, Device device, std::optional<int> gpu, int threads) {
            // The legacy default stream, which DLPack calls 1 and every producer can wait on.
            new (self) Engine({device, gpu, threads, std::make_optional<void*>(nullptr)});
          },
          "device"_a, "gpu"_a.none(), "threads"_a)
      .def("evaluate", evaluate, "task"_a, "labels"_a, "models"_a, "classes"_a, "positive"_a.none(),
           "logits"_a, "weight"_a, "count"_a, "cluster"_a, "group"_a, "slices"_a, "options"_a,
           "progress"_a.none());
}

}  // namespace
}  // namespace bulkmetrics::python

NB_MODULE(_core, module) {
  // Engines wait in thread-local storage, which daemon threads hold past the interpreter's end.
  nanobind::set_leak_warnings(false);
  bulkmetrics::python::bind(module);
}
