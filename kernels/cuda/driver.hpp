// The CUDA driver's own functions. Unlike the runtime's, asking them creates no context.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

/// Null unless the process has loaded the driver already.
#define BM_DRIVER_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(::bulkmetrics::kernels::driver_symbol(#name))

namespace bulkmetrics::kernels {

inline void* driver_symbol(const char* name) {
  // The handle stays open, so that the function stays loaded.
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return driver != nullptr ? dlsym(driver, name) : nullptr;
}

}  // namespace bulkmetrics::kernels
