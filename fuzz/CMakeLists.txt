# Apart, so that the fuzzers of TFLite and TOSA are built without ONNX.
add_library(nir_fuzzing_dialects STATIC dialects.cpp running.cpp)
target_link_libraries(nir_fuzzing_dialects PUBLIC nir_options
  PRIVATE nir_mlir nir_tosa nir_tflite nir_dialect nir_eval nir_ir)

# The tests share this library, and so run the same code as the fuzzers.
add_library(nir_fuzzing STATIC exercise.cpp mutate.cpp)
target_link_libraries(nir_fuzzing PUBLIC nir_options
  PRIVATE nir_fuzzing_dialects nir_passes nir_model nir_vnnlib nir_eval nir_io nir_ir ONNX::onnx_proto protobuf::libprotobuf)
# Coverage of the mutations themselves would only mislead the fuzzer.
set_source_files_properties(mutate.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")

if(NIR_SANITIZERS MATCHES "fuzzer")
  foreach(reader IN ITEMS model query npy)
    add_executable(fuzz_${reader} ${reader}.cpp)
    target_link_libraries(fuzz_${reader} PRIVATE nir_fuzzing)
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
  endforeach()
  foreach(reader IN ITEMS tflite tosa)
    add_executable(fuzz_${reader} ${reader}.cpp)
    target_link_libraries(fuzz_${reader} PRIVATE nir_fuzzing_dialects)
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
  endforeach()
else()
  # Without libFuzzer they cannot be linked, but they are still kept compiling.
  add_library(nir_fuzzer_entries OBJECT model.cpp query.cpp npy.cpp tflite.cpp tosa.cpp)
  target_link_libraries(nir_fuzzer_entries PRIVATE nir_options)
endif()
