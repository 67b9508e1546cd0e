find_package(GTest)
if(NOT GTest_FOUND)
  message(WARNING "bulkmetrics: GoogleTest was not found, so the tests will not be built")
  return()
endif()

add_executable(bulkmetrics_tests
  accumulator_test.cpp
  analyses_test.cpp
  cases_test.cpp
  draws_test.cpp
  encodings_test.cpp
  engine_test.cpp
  intervals_test.cpp
  invariants_test.cpp
  parts_test.cpp
  ranking_test.cpp
  resamples_test.cpp
  same_report.cpp
  sample.cpp
  sort_test.cpp
  summary_test.cpp
  threshold_test.cpp)
target_link_libraries(bulkmetrics_tests PRIVATE
  bulkmetrics bulkmetrics_flags bulkmetrics_reference GTest::gtest_main)
target_compile_options(bulkmetrics_tests PRIVATE -O1)  # The tests take longer to build than to run.
if(BULKMETRICS_HAS_CUDA)
  target_sources(bulkmetrics_tests PRIVATE cuda_spy.cpp cuda_test.cpp faults_test.cpp neighbours_test.cpp)
  foreach(call cudaDeviceGetAttribute cudaMemPoolCreate cudaMemcpyAsync cudaSetDevice)
    target_link_options(bulkmetrics_tests PRIVATE LINKER:--wrap=${call})
  endforeach()
  target_link_libraries(bulkmetrics_tests PRIVATE ${BULKMETRICS_CUDART})
endif()

include(GoogleTest)
gtest_discover_tests(bulkmetrics_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
