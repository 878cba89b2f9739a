# The components are `library` and `programs`; python/ adds `python`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(libraries GLOBAL PROPERTY NIR_LIBRARIES)
install(TARGETS nir_api ${libraries} EXPORT nir-targets
  ARCHIVE COMPONENT library
  FILE_SET HEADERS COMPONENT library)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/nir)
install(EXPORT nir-targets NAMESPACE nir:: DESTINATION ${package_folder} COMPONENT library)
write_basic_package_version_file(nir-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/nir-config.cmake cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/nir-config-version.cmake
  DESTINATION ${package_folder} COMPONENT library)

if(NIR_BUILD_PROGRAMS)
  set(program_folder $<IF:$<BOOL:${SKBUILD}>,${SKBUILD_SCRIPTS_DIR},${CMAKE_INSTALL_BINDIR}>)
  install(TARGETS nir nir-recheck DESTINATION ${program_folder} COMPONENT programs)
  install(FILES $<TARGET_FILE_DIR:nir>/nir-inspect DESTINATION ${program_folder} COMPONENT programs)
endif()
