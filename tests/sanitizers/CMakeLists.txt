# Other builds only compile these two, so that the lint sees them.
add_library(sanitizer_runtime OBJECT runtime.cpp)
target_compile_features(sanitizer_runtime PRIVATE cxx_std_23)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)
add_library(sanitizer_python OBJECT python.cpp)
target_link_libraries(sanitizer_python PUBLIC Python::Python)

# The fuzzers look for large allocations themselves.
if(NIR_SANITIZERS MATCHES "address" AND NOT NIR_SANITIZERS MATCHES "fuzzer")
  set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
  target_link_libraries(nir_options INTERFACE $<${is_program}:$<TARGET_OBJECTS:sanitizer_runtime>>)
  add_executable(python)
  target_link_libraries(python PRIVATE sanitizer_python nir_options)
endif()
