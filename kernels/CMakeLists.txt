target_sources(bulkmetrics PRIVATE
  common/poisson.cpp
  cpu/backend.cpp
  cpu/byte_histogram.cpp
  cpu/formulas.cpp
  cpu/host_memory.cpp
  cpu/isa.cpp
  cpu/loss_tables.cpp
  cpu/partition.cpp
  cpu/search.cpp
  cpu/sort.cpp
  cpu/sweeps.cpp
  cpu/workers.cpp)

# Compiles the random source for one instruction set; the processor picks one at run time.
function(add_source_variant name)
  add_library(bulkmetrics_${name} OBJECT cpu/source_simd.cpp)
  target_link_libraries(bulkmetrics_${name} PRIVATE bulkmetrics_flags)
  target_compile_definitions(bulkmetrics_${name} PRIVATE BM_SOURCE=k${name}Source)
  # GCC 12 warns about its own intrinsics' deliberately undefined operands.
  target_compile_options(bulkmetrics_${name} PRIVATE ${ARGN}
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
  target_sources(bulkmetrics PRIVATE $<TARGET_OBJECTS:bulkmetrics_${name}>)
endfunction()

add_source_variant(Baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_source_variant(Avx2 -mavx2)
  add_source_variant(Avx512 -mavx512bw -mavx512dq)
endif()

if(BULKMETRICS_HAS_CUDA)
  set(unfused
    cuda/algorithms.cu
    cuda/backend.cu
    cuda/byte_histogram.cu
    cuda/compact.cu
    cuda/devices.cu
    cuda/formulas.cu
    cuda/loss_tables.cu
    cuda/search.cu)
  target_sources(bulkmetrics PRIVATE ${unfused} cuda/sweeps.cu
    cuda/context.cpp cuda/pool.cpp cuda/process.cpp cuda/upload_ring.cpp)
  # Without fused multiply-add the GPU rounds as the CPU does. Only the sweeps need its speed.
  set_source_files_properties(${unfused} TARGET_DIRECTORY bulkmetrics
    PROPERTIES COMPILE_OPTIONS --fmad=false)
  target_link_libraries(bulkmetrics PRIVATE ${BULKMETRICS_CUDART} ${CMAKE_DL_LIBS})
else()
  target_sources(bulkmetrics PRIVATE cuda/absent.cpp)
endif()
