# Enables CUDA if there is a compiler for it, and sets BULKMETRICS_HAS_CUDA.
set(BULKMETRICS_HAS_CUDA OFF)
if(BULKMETRICS_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT BULKMETRICS_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "bulkmetrics: building for the CPU only")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code for Ampere, Ada and Hopper. The driver compiles PTX for Turing and newer cards.
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90)
endif()
set(CMAKE_CUDA_STANDARD 20)
enable_language(CUDA)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # Debian 12's does not know this flag of nvcc yet.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
find_package(CUDAToolkit 12 REQUIRED)
set(BULKMETRICS_HAS_CUDA ON)

# Naming the runtime as a library lets projects without nvcc link the installed archive.
string(TOUPPER "${CMAKE_CUDA_RUNTIME_LIBRARY}" runtime)
if(runtime STREQUAL "SHARED")
  set(BULKMETRICS_CUDART CUDA::cudart)
else()
  set(BULKMETRICS_CUDART CUDA::cudart_static)
endif()
