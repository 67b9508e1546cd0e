target_sources(bulkmetrics PRIVATE cpu/backend.cpp cpu/formulas.cpp cpu/sweeps.cpp)
bulkmetrics_add_unit(bulkmetrics cpu
  common/poisson.cpp
  cpu/byte_histogram.cpp
  cpu/control_groups.cpp
  cpu/host_memory.cpp
  cpu/isa.cpp
  cpu/loss_tables.cpp
  cpu/partition.cpp
  cpu/product.cpp
  cpu/sort.cpp
  cpu/workers.cpp)

# Compiles the random source and the matrix product for one instruction set. The processor picks one
# at run time.
set_source_files_properties(cpu/panel_simd.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
function(add_source_variant name)
  add_library(bulkmetrics_${name} OBJECT cpu/panel_simd.cpp cpu/source_simd.cpp)
  target_link_libraries(bulkmetrics_${name} PRIVATE bulkmetrics_flags)
  string(TOLOWER ${name} lower)
  target_compile_definitions(bulkmetrics_${name} PRIVATE
    BM_MULTIPLY=multiply_${lower} BM_SOURCE=k${name}Source)
  # GCC 12 warns about its own intrinsics' deliberately undefined operands.
  target_compile_options(bulkmetrics_${name} PRIVATE ${ARGN}
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
  target_sources(bulkmetrics PRIVATE $<TARGET_OBJECTS:bulkmetrics_${name}>)
endfunction()

add_source_variant(Baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_source_variant(Avx2 -mavx2 -mfma)
  add_source_variant(Avx512 -mavx512bw -mavx512dq)
endif()

if(BULKMETRICS_HAS_CUDA)
  # The primitives share one unit, since each would take seconds to parse CUB. CMake makes such a
  # unit of CUDA files only from version 3.31 on. Thrust is configured by the first of them.
  file(CONFIGURE OUTPUT primitives.cu CONTENT [[
#include "kernels/cuda/compact.cu"
#include "kernels/cuda/algorithms.cu"
#include "kernels/cuda/byte_histogram.cu"
#include "kernels/cuda/devices.cu"
#include "kernels/cuda/loss_tables.cu"
]])
  set(unfused ${CMAKE_CURRENT_BINARY_DIR}/primitives.cu cuda/backend.cu cuda/formulas.cu)
  target_sources(bulkmetrics PRIVATE ${unfused} cuda/sweeps.cu)
  bulkmetrics_add_unit(bulkmetrics cuda
    cuda/context.cpp cuda/pool.cpp cuda/process.cpp cuda/staging_ring.cpp)
  # Without fused multiply-add the GPU rounds as the CPU does. Only the sweeps need its speed.
  set_source_files_properties(${unfused} TARGET_DIRECTORY bulkmetrics
    PROPERTIES COMPILE_OPTIONS --fmad=false)
  target_link_libraries(bulkmetrics PRIVATE ${BULKMETRICS_CUDART} ${CMAKE_DL_LIBS})
else()
  target_sources(bulkmetrics PRIVATE cuda/absent.cpp)
endif()
