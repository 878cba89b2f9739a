nir_library(runtime USES nir_tflite nir_dialect nir_passes nir_eval nir_ir flatbuffers::flatbuffers)
nir_compile_as_dialect(nir_runtime)
# It has the same kernels as tflite_optimized.cpp, under the same names.
set_source_files_properties(xnnpack.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
