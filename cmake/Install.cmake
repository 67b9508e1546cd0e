include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/bulkmetrics)

install(TARGETS bulkmetrics EXPORT bulkmetrics-targets)
install(DIRECTORY host/include/bulkmetrics TYPE INCLUDE)
install(EXPORT bulkmetrics-targets NAMESPACE bulkmetrics:: DESTINATION ${package_dir})

configure_package_config_file(cmake/bulkmetrics-config.cmake.in bulkmetrics-config.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(bulkmetrics-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/bulkmetrics-config.cmake
  ${PROJECT_BINARY_DIR}/bulkmetrics-config-version.cmake
  DESTINATION ${package_dir})
