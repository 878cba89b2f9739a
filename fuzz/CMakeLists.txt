# Apart, so that the fuzzers of TFLite and TOSA are built without ONNX.
add_library(nir_fuzzing_dialects STATIC dialects.cpp running.cpp)
target_link_libraries(nir_fuzzing_dialects PUBLIC nir_options
  PRIVATE nir_mlir nir_tosa nir_tflite nir_dialect nir_eval nir_ir)

# The tests share this library, and so run the same code as the fuzzers.
add_library(nir_fuzzing STATIC exercise.cpp mutate.cpp)
target_link_libraries(nir_fuzzing PUBLIC nir_options
  PRIVATE nir_fuzzing_dialects nir_problem nir_verify nir_passes nir_model nir_onnx nir_vnnlib nir_eval nir_io nir_ir ONNX::onnx_proto protobuf::libprotobuf)
# Coverage of the mutations themselves would only mislead the fuzzer.
set_source_files_properties(mutate.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")

add_library(nir_fuzzing_proofs STATIC proofs.cpp)
target_link_libraries(nir_fuzzing_proofs PUBLIC nir_options PRIVATE nir_checker nir_verify nir_vnnlib nir_io nir_ir)

# Makes the program `fuzz_READER`. Further arguments are the source of its own mutations, if it has any.
function(nir_fuzzer reader library)
  if(NIR_SANITIZERS MATCHES "fuzzer")
    add_executable(fuzz_${reader} entry.cpp ${ARGN})
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
  else()
    # Without libFuzzer it cannot be linked, but it is still kept compiling.
    add_library(fuzz_${reader} OBJECT entry.cpp ${ARGN})
  endif()
  target_compile_definitions(fuzz_${reader} PRIVATE NIR_EXERCISE=exercise_${reader})
  target_link_libraries(fuzz_${reader} PRIVATE ${library})
endfunction()

nir_fuzzer(model nir_fuzzing onnx_mutator.cpp)
nir_fuzzer(verifier nir_fuzzing onnx_mutator.cpp)
nir_fuzzer(text nir_fuzzing)
nir_fuzzer(query nir_fuzzing)
nir_fuzzer(npy nir_fuzzing)
nir_fuzzer(tflite nir_fuzzing_dialects flatbuffers_mutator.cpp)
nir_fuzzer(tosa nir_fuzzing_dialects flatbuffers_mutator.cpp)
nir_fuzzer(proof nir_fuzzing_proofs proof_mutator.cpp)
