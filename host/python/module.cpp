// The engine as `bulkmetrics._core`. bulkmetrics/_core.pyi describes it.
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

/// Lets Ctrl-C through, and tells the caller's function how far the work is.
void report_progress(nb::handle listener, double share) {
  const nb::gil_scoped_acquire lock;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  if (!listener.is_none()) listener(share);
}

/// Runs `call(options)` without the GIL.
template <class Call>
Report run(Options options, nb::handle progress, const Call& call) {
  options.progress = [progress](double share) { report_progress(progress, share); };
  const nb::gil_scoped_release unlock;
  return call(options);
}

using ModelParts = std::tuple<std::string, Blocks, Blocks, std::optional<double>>;
using Roles = std::map<std::string, Blocks>;

/// A data set, and the arrays that its columns refer to.
struct Table {
  Dataset dataset;
  std::map<std::string, Columns> columns;  // By role.
  std::vector<Array> arrays;

  /// With `runs`, each column of the one model's predictions is a model.
  Table(Task task, const Roles& roles, const std::vector<ModelParts>& model_parts,
        const std::vector<Blocks>& slices, const Names& classes,
        const std::optional<std::string>& positive, bool logits, bool runs) {
    for (const auto& [role, blocks] : roles) columns[role] = keep(blocks);
    std::vector<Model> models;
    for (const auto& [name, scores, predictions, threshold] : model_parts)
      models.push_back({name, keep(scores), keep(predictions), threshold});
    if (runs) models = split_runs(models.at(0).predictions);
    Rows rows{one("weight"), one("count"), one("cluster"), {}, one("fold"), one("repeat")};
    for (const Blocks& crossed : slices) rows.slices.push_back(keep(crossed));
    dataset.features = columns["feature"].list;
    dataset.categorical = columns["categorical"].list;
    if (task == Task::Multilabel) {
      dataset.input = Multilabel{columns["label"], models, classes, logits, rows};
      return;
    }
    const Column label = one("label").value_or(Column());
    if (task == Task::Regression) dataset.input = Regression{label, models, rows};
    if (task == Task::Multiclass) dataset.input = Multiclass{label, models, classes, logits, rows};
    if (task == Task::Binary)
      dataset.input = Binary{label, models, positive, logits, one("group"), rows};
  }

  std::optional<Column> one(const std::string& role) const {
    const auto found = columns.find(role);
    if (found == columns.end()) return std::nullopt;
    if (found->second.list.size() == 1) return found->second.list[0];
    throw InputError("there are " + std::to_string(found->second.list.size()) + " " + role +
                     " columns where one is needed");
  }

 private:
  Columns keep(const Blocks& blocks) {
    Columns all;
    for (const Block* block : blocks) {
      arrays.push_back(block->array);
      all.list.insert(all.list.end(), block->columns.begin(), block->columns.end());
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

void bind_calls(nb::class_<Engine>& engine) {
  const auto add = [&](const char* name, auto call, auto... arguments) {
    engine.def(name, call, arguments..., "options"_a, "progress"_a.none());
  };
  add(
      "evaluate",
      [](Engine& self, const Table& table, const Options& options, nb::handle progress) {
        return run(options, progress,
                   [&](const Options& all) { return self.evaluate(table.dataset.input, all); });
      },
      "table"_a);
  add(
      "best_threshold",
      [](Engine& self, const Table& table, const Table* test, const ThresholdGoal& goal,
         const Options& options, nb::handle progress) {
        const auto binary = [](const Table& of) { return std::get<Binary>(of.dataset.input); };
        return run(options, progress, [&](const Options& all) {
          return self.best_threshold(binary(table), goal, all,
                                     test != nullptr ? std::optional(binary(*test)) : std::nullopt);
        });
      },
      "table"_a, "test"_a.none(), "goal"_a);
  add(
      "drift",
      [](Engine& self, const Table& reference, const Table& current, std::int64_t bins,
         const Options& options, nb::handle progress) {
        return run(options, progress, [&](const Options& all) {
          return self.drift({reference.dataset, current.dataset, current.one("window"), bins}, all);
        });
      },
      "reference"_a, "current"_a, "bins"_a);
  add(
      "curve",
      [](Engine& self, const Table& table, bool learning, Simpler simpler, const Options& options,
         nb::handle progress) {
        const Trials trials{table.dataset.input, table.one("parameter").value(),
                            table.one("split").value(), simpler};
        return run(options, progress, [&](const Options& all) {
          return learning ? self.learning_curve(trials, all) : self.validation_curve(trials, all);
        });
      },
      "table"_a, "learning"_a, "simpler"_a);
  add(
      "bias_variance",
      [](Engine& self, const Table& table, const Options& options, nb::handle progress) {
        return run(options, progress, [&](const Options& all) {
          return self.bias_variance(table.dataset.input, all);
        });
      },
      "table"_a);
  add(
      "find_leaks",
      [](Engine& self, const Table& table, const Options& options, nb::handle progress) {
        return run(options, progress,
                   [&](const Options& all) { return self.find_leaks(table.dataset, all); });
      },
      "table"_a);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* name, const auto&... arguments) {
    const nb::object type = nb::module_::import_("bulkmetrics._errors").attr(name);
    PyErr_SetObject(type.ptr(), type(arguments...).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise("InputError", error.problem(), error.advice(), error.row(), error.input());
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
  nb::enum_<Simpler>(module, "Simpler")
      .value("auto", Simpler::Auto)
      .value("lower", Simpler::Lower)
      .value("higher", Simpler::Higher);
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
             std::int64_t curves, bool figures, std::optional<double> train_rows) {
            new (self)
                Options{metrics,
                        averages,
                        {resamples, seed, confidence, interval, scheme, keep_resamples, bands},
                        missing,
                        curves,
                        figures,
                        {},
                        train_rows};
          },
          "metrics"_a, "averages"_a, "resamples"_a, "seed"_a, "confidence"_a, "interval"_a,
          "scheme"_a, "keep_resamples"_a, "bands"_a, "missing"_a, "curves"_a, "figures"_a,
          "train_rows"_a.none());

  using Number = std::optional<double>;
  nb::class_<ThresholdGoal>(module, "ThresholdGoal")
      .def(nb::init<double, double, Number, Number, Number>(), "cost_fp"_a, "cost_fn"_a,
           "beta"_a.none(), "min_precision"_a.none(), "min_recall"_a.none());

  nb::class_<Table>(module, "Table")
      .def(nb::init<Task, const Roles&, const std::vector<ModelParts>&, const std::vector<Blocks>&,
                    const Names&, const std::optional<std::string>&, bool, bool>(),
           "task"_a, "roles"_a, "models"_a, "slices"_a, "classes"_a, "positive"_a.none(),
           "logits"_a, "runs"_a);

  nb::class_<Report>(module, "Report")
      .def(nb::init<>())
      .def("document", document_of)
      .def("add_632_estimates", add_632_estimates);

  nb::class_<Engine> engine(module, "Engine");
  engine.def(
      "__init__",
      [](Engine* self, Device device, std::optional<int> gpu, int threads) {
        // The legacy default stream, which DLPack calls 1 and every producer can wait on.
        new (self) Engine({device, gpu, threads, std::make_optional<void*>(nullptr)});
      },
      "device"_a, "gpu"_a.none(), "threads"_a);
  bind_calls(engine);
}

}  // namespace
}  // namespace bulkmetrics::python

NB_MODULE(_core, module) {
  // Engines wait in thread-local storage, which daemon threads hold past the interpreter's end.
  nanobind::set_leak_warnings(false);
  bulkmetrics::python::bind(module);
}
