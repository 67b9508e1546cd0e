#include "binding/tensors.hpp"

#include <nanobind/stl/pair.h>

#include <array>

#include "core/uploads.hpp"
#include "kernels/devices.hpp"

namespace bulkmetrics::python {
namespace {

using host::i64;
using host::Session;
using kernels::View;

/// NumPy's names, in the order of `DataType`.
constexpr std::array<std::string_view, 13> kTypeNames = {
    "bool",   "int8",   "int16",   "int32",    "int64",   "uint8",  "uint16",
    "uint32", "uint64", "float16", "bfloat16", "float32", "float64"};

std::string name_of(DataType type) { return std::string(kTypeNames.at(static_cast<int>(type))); }

DataType type_in(const Buffer& buffer) { return type_of(buffer.array.dtype()); }

void* pointer_at(std::uintptr_t address) { return std::bit_cast<void*>(address); }

/// Makes a short-lived engine for one array. It runs on the array's device and keeps no memory.
Engine passing_engine() { return Engine(engine_options(Device::Auto, std::nullopt, 0)); }

/// `type` is DLPack's code and number of bits. Strides are counted in elements.
Buffer buffer_at(nb::handle owner, std::uintptr_t address, std::optional<int> gpu,
                 std::pair<std::uint8_t, std::uint8_t> type, const std::vector<std::size_t>& shape,
                 const std::vector<i64>& strides, const std::string& name,
                 const std::optional<Names>& categories) {
  const Array array(pointer_at(address), shape.size(), shape.data(), owner, strides.data(),
                    {type.first, type.second, 1},
                    gpu ? nb::device::cuda::value : nb::device::cpu::value, gpu.value_or(0));
  return {array, name, categories};
}

void copy_to_host(const Buffer& buffer, const nb::ndarray<nb::c_contig, nb::device::cpu>& target) {
  if (target.nbytes() != buffer.array.nbytes()) throw nb::value_error("the sizes differ");
  if (buffer.array.size() == 0) return;
  Engine engine = passing_engine();
  run_beside(engine, buffer.columns[0], [&](const Session& session) {
    download(session.workspace, stage(session.workspace, buffer.columns), target.data());
  });
}

void wait_for_stream(const Buffer& buffer, std::uintptr_t stream) {
  Engine engine = passing_engine();
  run_beside(engine, buffer.columns.at(0),
             [&](const Session& /*session*/) { kernels::wait_for_stream(pointer_at(stream)); });
}

/// Rejects integers too large for float64, since rounding would make distinct values equal.
void check_fits_floats(host::Backend& backend, const View& view) {
  constexpr double kLargest = 0x1p53;
  if (backend.reject({view, {.low = 1 - kLargest, .high = kLargest - 1, .nan = true}}).count > 0) {
    throw InputError("an array has both a mask and integers too large for float64",
                     "drop the masked rows first");
  }
}

/// Makes a dense copy on the same GPU with NaN where `valid` is 0, and returns its owner and its
/// address. Floats keep their type, and other numbers become float64.
nb::tuple with_nans(const Buffer& values, const Buffer& valid) {
  if (valid.columns.at(0).device != values.columns.at(0).device)
    throw InputError("an array and its mask are on different GPUs");
  const DataType type = is_floating(type_in(values)) ? type_in(values) : DataType::Float64;
  auto memory = std::make_unique<std::shared_ptr<void>>();
  Engine engine = passing_engine();
  run_beside(engine, values.columns[0], [&](const Session& session) {
    host::Backend& backend = session.workspace.backend();
    const View source = stage(session.workspace, values.columns);
    *memory = kernels::allocate_on_device(source.size() * size_of(type));
    const View target = host::dense(memory->get(), type, source.rows, source.columns);
    backend.copy(source, nullptr, target);
    kernels::write_nans(stage(session.workspace, valid.columns), target);
    if (type != source.type) check_fits_floats(backend, target);
  });
  const auto address = std::bit_cast<std::uintptr_t>(memory->get());
  const nb::capsule owner(memory.release(), [](void* held) noexcept {
    delete static_cast<std::shared_ptr<void>*>(held);
  });
  return nb::make_tuple(owner, address);
}

}  // namespace

void download(const host::Workspace& workspace, const View& view, void* target) {
  host::Workspace temporary = workspace.fresh();
  View dense = view;
  if (!view.is_dense()) {
    dense = temporary.allocate(view.type, view.rows, view.columns);
    workspace.backend().copy(view, nullptr, dense);
  }
  workspace.backend().memory().download(target, dense.data, view.size() * size_of(view.type));
}

void bind_tensors(nb::module_& module) {
  module.def("device_holding",
             [](std::uintptr_t address) { return kernels::device_holding(pointer_at(address)); });
  nb::class_<Buffer>(module, "Buffer")
      .def(nb::init<const Array&, const std::string&, const std::optional<Names>&>(),
           "values"_a.noconvert(), "name"_a, "categories"_a = nb::none())
      .def_static("at", buffer_at, "owner"_a, "address"_a, "gpu"_a.none(), "type"_a, "shape"_a,
                  "strides"_a, "name"_a, "categories"_a.none())
      .def_prop_ro("shape",
                   [](const Buffer& buffer) {
                     const i64* sizes = buffer.array.shape_ptr();
                     return std::vector<i64>(sizes, sizes + buffer.array.ndim());
                   })
      .def_prop_ro("type", [](const Buffer& buffer) { return name_of(type_in(buffer)); })
      .def("copy_to_host", copy_to_host, "target"_a.noconvert())
      .def("wait_for_stream", wait_for_stream)
      .def("with_nans", with_nans);
}

}  // namespace bulkmetrics::python
