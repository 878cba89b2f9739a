nir_library(mlir USES nir_tosa nir_dialect nir_ir)
target_compile_options(nir_mlir PRIVATE -O1)
