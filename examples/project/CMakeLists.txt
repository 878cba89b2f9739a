# A project of your own starts as a copy of this folder.
cmake_minimum_required(VERSION 3.28)
project(my_verifier LANGUAGES CXX)

set(NIR_REPOSITORY "" CACHE STRING "The git URL to fetch nir from. If empty, an installed nir is used.")
if(NIR_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(nir GIT_REPOSITORY ${NIR_REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(nir)
else()
  find_package(nir 0.1 REQUIRED)
endif()

add_executable(my_verifier main.cpp)
target_link_libraries(my_verifier PRIVATE nir::nir)
target_compile_options(my_verifier PRIVATE -Wall -Wextra -Werror)
