find_package(benchmark REQUIRED)

add_executable(bulkmetrics_bench speed/stages.cpp)
target_link_libraries(bulkmetrics_bench PRIVATE
  bulkmetrics bulkmetrics_flags bulkmetrics_reference benchmark::benchmark)
if(BULKMETRICS_HAS_CUDA)
  target_sources(bulkmetrics_bench PRIVATE gpu/cuda_baselines.cu)
  target_compile_definitions(bulkmetrics_bench PRIVATE BM_HAS_CUDA)
  target_link_libraries(bulkmetrics_bench PRIVATE ${BULKMETRICS_CUDART})

  add_executable(bulkmetrics_floors gpu/cuda_floors.cu)
  target_link_libraries(bulkmetrics_floors PRIVATE benchmark::benchmark ${BULKMETRICS_CUDART})
  target_compile_options(bulkmetrics_floors PRIVATE --extended-lambda)
endif()
