// Defines the module `bulkmetrics._core`, whose signatures are in bulkmetrics/_core.pyi.
#include "binding/bindings.hpp"
#include "binding/tensors.hpp"
#include "core/label_key.hpp"
#include "metrics/metric.hpp"
#include "prepare/class_names.hpp"
#include "runtime/images.hpp"

namespace bulkmetrics::python {
namespace {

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
  add(
      "find_slices",
      [](Engine& self, const Table& table, std::int64_t depth, std::int64_t top, const Names& times,
         const Names& durations, const Options& options, nb::handle progress) {
        return run(options, progress, [&](const Options& all) {
          return self.find_slices(table.dataset, {depth, top, times, durations}, all);
        });
      },
      "table"_a, "depth"_a, "top"_a, "times"_a, "durations"_a);
}

std::optional<nb::bytes> count_grid(Engine& engine, const Buffer& labels, const Buffer& predictions,
                                    std::int64_t images) {
  std::optional<host::PixelPairs> pairs;
  {
    const nb::gil_scoped_release unlock;
    pairs = host::count_pixel_pairs(host::Runner::of(engine), labels.columns[0],
                                    predictions.columns[0], images, listener_of(Py_None));
  }
  if (!pairs) return std::nullopt;
  return nb::bytes(pairs->data(), pairs->size() * sizeof(pairs->front()));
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
  } catch (const StorageError& error) {
    raise("StorageError", std::string(error.what()));
  } catch (const DeviceError& error) {
    raise("DeviceError", std::string(error.what()));
  }
}

void bind(nb::module_& module) {
  nb::register_exception_translator(translate);
  bind_tasks(module);
  bind_options(module);
  module.attr("version") = BM_VERSION;
  module.def("gpu_count", gpu_count);
  bind_metrics(module);
  module.def("match_columns", host::match_columns);
  module.def("label_key", [](const std::string& label) { return host::label_key(label); });

  bind_tensors(module);
  bind_doctor(module);

  using Number = std::optional<double>;
  nb::class_<ThresholdGoal>(module, "ThresholdGoal")
      .def(nb::init<double, double, Number, Number, Number>(), "cost_fp"_a, "cost_fn"_a,
           "beta"_a.none(), "min_precision"_a.none(), "min_recall"_a.none());

  nb::class_<Table>(module, "Table")
      .def(nb::init<Task, const Roles&, const std::vector<ModelParts>&, const std::vector<Buffers>&,
                    const Names&, const std::optional<std::string>&, bool, bool>(),
           "task"_a, "roles"_a, "models"_a, "slices"_a, "classes"_a, "positive"_a.none(),
           "logits"_a, "runs"_a);

  bind_report(module);

  nb::class_<Engine> engine(module, "Engine");
  engine.def(
      "__init__",
      [](Engine* self, Device device, std::optional<int> gpu, int threads) {
        new (self) Engine(engine_options(device, gpu, threads));
      },
      "device"_a, "gpu"_a.none(), "threads"_a);
  bind_calls(engine);
  bind_sample(engine);
  engine.def("count_grid", count_grid, "labels"_a, "predictions"_a, "images"_a);
  bind_batches(module, engine);
}

}  // namespace
}  // namespace bulkmetrics::python

NB_MODULE(_core, module) {
  // Daemon threads keep their thread-local engines past the interpreter's exit, which is no leak.
  nanobind::set_leak_warnings(false);
  bulkmetrics::python::bind(module);
}
