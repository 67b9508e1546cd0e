// Takes in other libraries' arrays by address, and copies them to the host.
#pragma once

#include "binding/table.hpp"
#include "runtime/runner.hpp"

namespace bulkmetrics::python {

/// Runs `use(session)` without the GIL, on the device that holds the column.
template <class Use>
void run_beside(Engine& engine, const Column& column, const Use& use) {
  const host::ProgressListener listener = listener_of(Py_None);
  const nb::gil_scoped_release unlock;
  host::Runner::of(engine).run_beside(column, listener, use);
}

/// Copies the elements of `view` to host memory, row by row and without gaps.
void download(const host::Workspace& workspace, const kernels::View& view, void* target);

void bind_tensors(nb::module_& module);

}  // namespace bulkmetrics::python
