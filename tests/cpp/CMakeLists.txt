find_package(GTest)
if(NOT GTest_FOUND)
  message(WARNING "bulkmetrics: GoogleTest was not found, so the tests will not be built")
  return()
endif()

add_executable(bulkmetrics_tests)
bulkmetrics_add_folders(bulkmetrics_tests support accumulator gates out_of_core report runtime storage)
bulkmetrics_add_folders(bulkmetrics_tests evaluate analyses)
bulkmetrics_add_folders(bulkmetrics_tests metrics kernels prepare)
target_include_directories(bulkmetrics_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bulkmetrics_tests PRIVATE
  bulkmetrics bulkmetrics_flags bulkmetrics_reference GTest::gtest_main)
target_compile_options(bulkmetrics_tests PRIVATE -O1)  # The tests take longer to build than to run.
if(BULKMETRICS_HAS_CUDA)
  bulkmetrics_add_folders(bulkmetrics_tests cuda)
  foreach(call cudaDeviceGetAttribute cudaMemPoolCreate cudaMemcpyAsync cudaSetDevice dlopen dlsym)
    target_link_options(bulkmetrics_tests PRIVATE LINKER:--wrap=${call})
  endforeach()
  target_link_libraries(bulkmetrics_tests PRIVATE ${BULKMETRICS_CUDART})
endif()

include(GoogleTest)
gtest_discover_tests(bulkmetrics_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
