nir_library(runtime USES nir_tflite nir_dialect nir_passes nir_eval nir_ir flatbuffers::flatbuffers)
nir_compile_as_dialect(nir_runtime)
