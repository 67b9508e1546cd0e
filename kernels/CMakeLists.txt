target_sources(bulkmetrics PRIVATE
  common/poisson.cpp
  cpu/backend.cpp
  cpu/host_memory.cpp
  cpu/isa.cpp
  cpu/sort.cpp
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
  target_sources(bulkmetrics PRIVATE cuda/algorithms.cu cuda/backend.cu cuda/context.cu)
  target_link_libraries(bulkmetrics PRIVATE ${BULKMETRICS_CUDART})
else()
  target_sources(bulkmetrics PRIVATE cuda/absent.cpp)
endif()
