#include "binding/bindings.hpp"

#include <nanobind/stl/pair.h>

#include "evaluate/check_options.hpp"
#include "evaluate/support.hpp"
#include "kernels/cpu/host_memory.hpp"
#include "out_of_core/aggregator.hpp"
#include "runtime/memory_plan.hpp"

namespace bulkmetrics::python {
namespace {

using host::Batch;
using host::BatchStore;
using host::Bytes;
using host::Handle;
using host::i64;
using host::Runner;
using host::Session;

std::string_view text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes to_python(const Bytes& bytes) { return nb::bytes(bytes.data(), bytes.size); }

/// Refers to the bytes without copying them, so the result must not outlive the Python object.
Bytes borrow(const nb::bytes& bytes) {
  return {{std::shared_ptr<void>(), static_cast<const std::byte*>(bytes.data())},
          static_cast<i64>(bytes.size())};
}

/// Runs `use(workspace)` on the CPU and without the GIL.
template <class Use>
void on_host(Engine& engine, const Use& use) {
  const nb::gil_scoped_release unlock;
  Runner::of(engine).run_on(kHost, listener_of(Py_None),
                            [&](const Session& session) { use(session.workspace); });
}

/// Forwards tasks to a scheduler in Python, whose handles are Python objects. It needs the GIL.
class PythonScheduler final : public host::Scheduler {
 public:
  explicit PythonScheduler(nb::handle scheduler) : scheduler_(scheduler) {}

  static Handle handle_of(nb::handle object) {
    return object.is_none() ? nullptr : std::make_shared<nb::object>(nb::borrow(object));
  }

  void run(const host::Stage& stage) override {
    nb::list calls;
    for (i64 index = 0; index < stage.calls; ++index) {
      const host::TaskCall call = stage.call_at(index);
      nb::list inputs;
      for (const Handle& input : call.inputs)
        inputs.append(*static_cast<const nb::object*>(input.get()));
      calls.append(nb::make_tuple(to_python(call.arguments), inputs));
    }
    for (i64 index = 0; const nb::handle done :
                        scheduler_.attr("run")(to_python(stage.task), calls, stage.has_outputs)) {
      host::TaskResult outcome{Bytes::copy_of(text_of(nb::cast<nb::bytes>(done[0]))), {}};
      for (const nb::handle output : nb::object(done[1]))
        outcome.outputs.push_back(handle_of(output));
      stage.take(index++, std::move(outcome));
    }
  }

 private:
  nb::handle scheduler_;
};

/// Evaluates on a cluster. Each of `partitions` is a batch's handle, row count and packed shape.
Report evaluate_on_cluster(Engine& engine, nb::handle scheduler,
                           const std::vector<std::tuple<nb::object, i64, nb::bytes>>& partitions,
                           Task task, i64 task_bytes, i64 min_tasks, Options options,
                           nb::handle progress) {
  Batch shape = host::from_bytes<Batch>(borrow(std::get<2>(partitions.at(0))));
  std::vector<host::StoredBatch> batches;
  for (const auto& [handle, rows, packed_shape] : partitions) {
    auto own = host::from_bytes<Batch>(borrow(packed_shape));
    host::check_same_shape(shape, own);
    host::widen(shape, std::move(own));
    batches.push_back({PythonScheduler::handle_of(handle), rows});
  }
  shape.task = task;
  host::check_options(shape.problem(), options);
  if (const auto obstacle = host::obstacle_to(host::Mode::Cluster, shape.problem(), options))
    throw InputError(*obstacle + " needs all rows in one place, and so cannot run on a cluster");
  PythonScheduler remote(scheduler);
  return Runner::of(engine).report_on(kHost, listener_of(progress), [&](const Session& session) {
    return host::evaluate_out_of_core(session, remote, {task_bytes, min_tasks}, shape, batches,
                                      options);
  });
}

/// Returns the reply, the outputs, the back end's name, and the error message if a GPU failed.
nb::tuple run_task(Engine& engine, const nb::bytes& task, const nb::bytes& arguments,
                   const std::vector<nb::bytes>& inputs, i64 task_bytes) {
  std::vector<Bytes> borrowed;
  double values = 0;
  for (const nb::bytes& input : inputs) {
    borrowed.push_back(borrow(input));
    values += static_cast<double>(input.size()) / sizeof(float);
  }
  Bytes reply;
  std::vector<Bytes> outputs;
  const Report report = [&, task = borrow(task), arguments = borrow(arguments)] {
    const nb::gil_scoped_release unlock;
    return Runner::of(engine).run_on_host_data(values, {}, [&](const Session& session) {
      session.workspace.backend().limit(task_bytes / 2);
      host::TaskContext context{session.workspace, borrowed};
      reply = host::run_task(context, task, arguments);
      outputs = std::move(context.outputs);
      return Report{};
    });
  }();
  nb::list converted;
  for (Bytes& output : outputs) converted.append(to_python(std::exchange(output, {})));
  return nb::make_tuple(to_python(reply), converted, report.backend,
                        report.warnings.empty() ? "" : report.warnings[0].message);
}

void bind_out_of_core(nb::module_& module, nb::class_<Engine>& engine) {
  nb::class_<BatchStore>(module, "Batches")
      .def(nb::init<std::optional<i64>>(), "memory_limit"_a.none());
  engine.def("keep", [](Engine& self, const Table& table, BatchStore& batches) {
    const Batch batch(host::problem_of(table.dataset.input));
    if (!batches.all().empty())
      host::check_same_shape(host::unpack(batches.all()[0].packed->read()), batch);
    on_host(self, [&](host::Workspace& workspace) {
      batches.add(workspace.cpu(), batches.keep(workspace, batch));
    });
  });
  engine.def(
      "evaluate_batches",
      [](Engine& self, const BatchStore& batches, Task task, const Options& options,
         nb::handle progress) {
        return run(options, progress, [&](const Options& all) {
          Batch shape = batches.shape();
          shape.task = task;
          host::check_options(shape.problem(), all);
          return host::evaluate_batches(Runner::of(self), shape, batches, all);
        });
      },
      "batches"_a, "task"_a, "options"_a, "progress"_a.none());
  engine.def("pack", [](Engine& self, const Table& table) {
    Batch batch(host::problem_of(table.dataset.input));
    batch.narrow({0, batch.size()});
    Bytes packed;
    on_host(self, [&](host::Workspace& workspace) { packed = host::pack(workspace, batch); });
    return nb::make_tuple(to_python(packed), batch.size(),
                          to_python(host::to_bytes(host::unpack(packed).shape())));
  });
  engine.def("run_task", run_task);
  engine.def("evaluate_on_cluster", evaluate_on_cluster, "scheduler"_a, "partitions"_a, "task"_a,
             "task_bytes"_a, "min_tasks"_a, "options"_a, "progress"_a.none());
}

void bind_accumulator(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<Accumulator>(module, "Accumulator")
      .def(
          "__init__",
          [](Accumulator* self, const Options& options, Device device, std::optional<int> gpu,
             int threads) {
            new (self) Accumulator(options, engine_options(device, gpu, threads));
          },
          "options"_a, "device"_a, "gpu"_a.none(), "threads"_a)
      .def_static(
          "load",
          [](const nb::bytes& saved, Device device, std::optional<int> gpu, int threads) {
            return Accumulator::load(text_of(saved), engine_options(device, gpu, threads));
          },
          "saved"_a, "device"_a, "gpu"_a.none(), "threads"_a)
      .def(
          "update",
          [](Accumulator& self, const Table& table) {
            self.set_progress(listener_of(Py_None));
            self.update(table.dataset.input);
          },
          Unlocked())
      .def("merge", &Accumulator::merge, Unlocked())
      .def(
          "result",
          [](Accumulator& self, nb::handle progress) {
            self.set_progress(listener_of(progress));
            return self.result();
          },
          "progress"_a.none(), Unlocked())
      .def("reset", &Accumulator::reset, Unlocked())
      .def("rows", &Accumulator::rows)
      .def("bytes", &Accumulator::bytes, Unlocked())
      .def("release_memory", &Accumulator::release_memory, Unlocked())
      .def("save", [](Accumulator& self) {
        const std::string saved = self.save();
        return nb::bytes(saved.data(), saved.size());
      });
}

}  // namespace

void bind_batches(nb::module_& module, nb::class_<Engine>& engine) {
  module.def("free_memory", kernels::free_host_bytes);
  module.def(
      "text_ids", [](const nb::ndarray<const i64, nb::ndim<1>, nb::c_contig>& offsets,
                     const nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig>& letters,
                     const nb::ndarray<double, nb::ndim<1>, nb::c_contig>& ids) {
        for (std::size_t text = 0; text < ids.size(); ++text) {
          const auto* start = reinterpret_cast<const char*>(letters.data()) + offsets(text);
          ids(text) = static_cast<double>(
              host::id_of({start, static_cast<std::size_t>(offsets(text + 1) - offsets(text))}));
        }
      });
  bind_out_of_core(module, engine);
  bind_accumulator(module);
}

}  // namespace bulkmetrics::python
