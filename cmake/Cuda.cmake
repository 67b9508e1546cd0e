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

set(oldest_architecture 75)  # Turing. The driver compiles its PTX for any later card.

# Gives machine code and PTX for each card of this machine. Portable PTX stands in where there is no
# card, and for a card that is newer than the compiler.
function(bulkmetrics_local_architectures result)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  set(chosen "")
  # CMake lists the cards as it enables CUDA. Without one, the list is empty or holds a message.
  foreach(card IN LISTS CMAKE_CUDA_ARCHITECTURES_NATIVE)
    string(REPLACE "-real" "" card "${card}")
    if(card IN_LIST known AND card GREATER_EQUAL oldest_architecture)
      list(APPEND chosen ${card})
    else()
      list(APPEND chosen ${oldest_architecture}-virtual)
    endif()
  endforeach()
  if(NOT chosen)
    set(chosen ${oldest_architecture}-virtual)
  endif()
  list(REMOVE_DUPLICATES chosen)
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

set(CMAKE_CUDA_STANDARD 20)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT "$ENV{CUDAARCHS}" STREQUAL "")
  # CMake itself reads this variable only in a new build folder.
  set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "CUDA architectures")
endif()
if(DEFINED CMAKE_CUDA_ARCHITECTURES)
  enable_language(CUDA)
else()
  # Setting it first keeps nvcc's own default out of the cache, where it would pass for the user's.
  set(CMAKE_CUDA_ARCHITECTURES ${oldest_architecture}-virtual)
  enable_language(CUDA)
  bulkmetrics_local_architectures(CMAKE_CUDA_ARCHITECTURES)
endif()
# This level is that of the host's code, which only launches kernels. Theirs is always the highest.
string(REPLACE -O3 -O1 CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
message(STATUS "bulkmetrics: building for the CUDA architectures ${CMAKE_CUDA_ARCHITECTURES}")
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
