cmake_minimum_required(VERSION 3.28)
project(nir VERSION 0.1.0 DESCRIPTION "A reader, checker and verifier for neural networks" LANGUAGES CXX)

option(NIR_NATIVE "Use the vector instructions of the machine that builds" OFF)
option(NIR_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
set(NIR_SANITIZERS "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The libraries are static, and also go into shared ones such as the Python module.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/families.cmake)
include(cmake/embed.cmake)

add_subdirectory(nir)
add_subdirectory(src)

if(NIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(fuzz)
endif()
