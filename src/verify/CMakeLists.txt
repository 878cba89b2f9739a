nir_library(verify USES nir_ir)
