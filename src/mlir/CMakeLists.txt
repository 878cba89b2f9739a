nir_library(mlir USES nir_tosa nir_dialect nir_ir)
nir_compile_as_dialect(nir_mlir)
