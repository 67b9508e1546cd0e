cmake_minimum_required(VERSION 3.25)
project(bulkmetrics VERSION 0.2.0 LANGUAGES CXX)

option(BULKMETRICS_CUDA "Build the CUDA back end if nvcc is found" ON)
option(BULKMETRICS_TESTS "Build the tests if GoogleTest is found" ${PROJECT_IS_TOP_LEVEL})
option(BULKMETRICS_BENCHMARKS "Build the benchmarks; needs Google Benchmark" OFF)
option(BULKMETRICS_PYTHON "Build the Python module; pip turns this on" OFF)
option(BULKMETRICS_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
include(cmake/Cuda.cmake)
include(cmake/Unity.cmake)
find_package(Threads REQUIRED)

# For all of the project's own code. Contraction is off so that no result depends on whether the
# processor has fused multiply-add; the two other flags change no value and let loops vectorise.
add_library(bulkmetrics_flags INTERFACE)
target_include_directories(bulkmetrics_flags INTERFACE ${PROJECT_SOURCE_DIR} host/include host/src)
target_compile_definitions(bulkmetrics_flags INTERFACE BM_VERSION="${PROJECT_VERSION}")
target_compile_options(bulkmetrics_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror=switch;-Werror=switch-enum;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr;-lineinfo>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${BULKMETRICS_WERROR}>>:-Werror>")

add_library(bulkmetrics STATIC)
add_library(bulkmetrics::bulkmetrics ALIAS bulkmetrics)
target_compile_features(bulkmetrics PUBLIC cxx_std_20)
target_include_directories(bulkmetrics PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/host/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(bulkmetrics PRIVATE Threads::Threads $<BUILD_INTERFACE:bulkmetrics_flags>)
add_subdirectory(kernels)
add_subdirectory(host)

if(BULKMETRICS_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
if(BULKMETRICS_BENCHMARKS)
  add_subdirectory(bench)
endif()
include(cmake/Install.cmake)
