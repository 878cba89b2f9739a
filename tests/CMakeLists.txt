find_package(GTest CONFIG REQUIRED)
add_subdirectory(sanitizers)

add_library(test_support STATIC support/operators.cpp)
target_link_libraries(test_support PUBLIC nir_eval nir_ir GTest::gmock)
target_compile_options(test_support PRIVATE -O0)

nir_test(ir USES test_support)
nir_test(eval USES test_support)
nir_test(ops USES test_support)
nir_test(passes USES nir_passes test_support)
nir_test(io USES nir_io nir_ir)
nir_test(onnx USES test_support nir_model nir_io ONNX::onnx protobuf::libprotobuf)
nir_test(vnnlib USES nir_vnnlib nir_ir)
nir_test(verify USES test_support nir_checker nir_verify nir_vnnlib nir_io nir_eval nir_ir)
nir_test(check USES nir_check nir_io nir_ir)
nir_test(report USES nir_report nir_ir)
nir_test(review USES nir::nir)
nir_test(api USES nir::nir)
nir_test(threads USES nir::nir)
nir_test(fuzz USES nir_fuzzing nir_fuzzing_dialects nir_fuzzing_proofs nir_model nir_tflite nir_io)

# Two types of one name would link without complaint and corrupt memory. In one file they fail to compile.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ../include/*.hpp ../nir/*.hpp ../src/*.hpp)
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"")
list(JOIN headers "\n" includes)
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "${includes}\n")
add_library(test_all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp)
target_link_libraries(test_all_headers PRIVATE nir_options Eigen3::Eigen ONNX::onnx protobuf::libprotobuf)
target_compile_options(test_all_headers PRIVATE -O0)

# Each public header compiles alone, with nothing but what is installed.
set_target_properties(nir_api PROPERTIES VERIFY_INTERFACE_HEADER_SETS ON)
add_custom_target(test_public_headers ALL)
add_dependencies(test_public_headers nir_api_verify_interface_header_sets)

# The C++ in the manual, as one program.
find_package(Python REQUIRED COMPONENTS Interpreter)
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ../docs/*.md)
add_custom_command(OUTPUT snippets.cpp
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/python/support/snippets.py snippets.cpp
  DEPENDS python/support/snippets.py ../README.md ${pages})
add_executable(snippets snippets.cpp)
target_link_libraries(snippets PRIVATE nir::nir)
target_compile_options(snippets PRIVATE -O0)
