# How every target of the project is compiled.
add_library(nir_options INTERFACE)
target_compile_features(nir_options INTERFACE cxx_std_23)
target_include_directories(nir_options INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
# Designated initializers leave out the members that keep their defaults.
target_compile_options(nir_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(nir_options INTERFACE nir_boost fmt::fmt)
if(NIR_NATIVE)
  target_compile_options(nir_options INTERFACE -march=native)
endif()
if(NIR_SANITIZERS)
  target_compile_options(nir_options INTERFACE -fsanitize=${NIR_SANITIZERS} -fno-sanitize-recover=all)
  # Abseil's tables would otherwise be laid out differently here and in the prebuilt protobuf.
  target_compile_definitions(nir_options INTERFACE NDEBUG_SANITIZER _GLIBCXX_ASSERTIONS)
  target_link_options(nir_options INTERFACE -fsanitize=${NIR_SANITIZERS})
endif()

# What other projects link: the public headers and every library, but none of the options above.
add_library(nir_api INTERFACE)
add_library(nir::nir ALIAS nir_api)
set_target_properties(nir_api PROPERTIES EXPORT_NAME nir)
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS include/*.hpp)
target_sources(nir_api INTERFACE FILE_SET HEADERS BASE_DIRS include FILES ${public_headers})
target_compile_features(nir_api INTERFACE cxx_std_23)
target_link_libraries(nir_api INTERFACE nir_boost Eigen3::Eigen)
# As when they are installed, another project's warnings do not apply to the headers.
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(nir_api PROPERTIES SYSTEM ON)
endif()

# A short file spends most of its time in the same headers as its neighbours, so those of a folder are compiled as one.
# CMake leaves out a file that has flags of its own.
function(nir_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Makes the library `nir_NAME` of the sources in and below the current folder. USES lists all that it may call.
# Unless it is INTERNAL, it is a part of `nir::nir`, and is installed.
function(nir_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "INTERNAL" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(nir_${name} STATIC ${sources})
  nir_compile_by_folder(nir_${name})
  target_link_libraries(nir_${name} PUBLIC $<BUILD_INTERFACE:nir_options> PRIVATE ${arg_USES} fmt::fmt)
  if(NOT arg_INTERNAL)
    target_link_libraries(nir_api INTERFACE $<LINK_ONLY:nir_${name}>)
    set_property(GLOBAL APPEND PROPERTY NIR_LIBRARIES nir_${name})
  endif()
endfunction()

# Makes the test program `test_FOLDER` of the sources in and below tests/FOLDER.
function(nir_test folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  set_target_properties(test_${folder} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(test_${folder} PRIVATE nir_options GTest::gmock_main ${arg_USES})
  # Optimising test code takes far longer than it saves.
  target_compile_options(test_${folder} PRIVATE -O0)
  add_test(NAME ${folder} COMMAND test_${folder} --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
