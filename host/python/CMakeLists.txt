find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS)
bulkmetrics_add_folders(_core binding)
target_include_directories(_core PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(_core PRIVATE bulkmetrics bulkmetrics_flags bulkmetrics_reference)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)  # It exports only its entry point.
target_compile_definitions(_core PRIVATE BM_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(SKBUILD)
  set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)  # For a shared CUDA runtime.
  install(TARGETS _core DESTINATION bulkmetrics COMPONENT python)
endif()
