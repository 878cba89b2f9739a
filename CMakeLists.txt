cmake_minimum_required(VERSION 3.28)
project(nir VERSION 0.1.0 DESCRIPTION "A reader, checker and verifier for neural networks" LANGUAGES CXX)

option(NIR_NATIVE "Use the vector instructions of the machine that builds" OFF)
option(NIR_BUILD_PROGRAMS "Build nir, nir-inspect and nir-recheck" ${PROJECT_IS_TOP_LEVEL})
option(NIR_BUILD_TESTS "Build the tests, examples and benchmarks" OFF)
option(NIR_BUILD_PYTHON "Build the Python package, which needs the programs" ${NIR_BUILD_TESTS})
option(NIR_INSTALL "Add the rules for `cmake --install`" ${PROJECT_IS_TOP_LEVEL})
set(NIR_SANITIZERS "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The libraries are static, and also go into shared ones such as the Python module.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# An installed program finds the libraries that it was linked with.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

macro(nir_find)
  find_package(${ARGV} REQUIRED)
endmacro()
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/families.cmake)
include(cmake/embed.cmake)

add_subdirectory(nir)
add_subdirectory(src)

if(NIR_BUILD_PROGRAMS)
  add_subdirectory(checker)
endif()

if(NIR_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(NIR_INSTALL)
  include(cmake/install.cmake)
endif()

if(NIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(fuzz)
endif()
