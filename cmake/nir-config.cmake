# Read by find_package(nir). Link nir::nir.
if(TARGET nir::nir)
  return()
endif()

include(CMakeFindDependencyMacro)
macro(nir_find)
  find_dependency(${ARGV})
endmacro()
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)

# A missing dependency has said so, and left that file early.
if(DEFINED nir_FOUND AND NOT nir_FOUND)
  return()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/nir-targets.cmake)
