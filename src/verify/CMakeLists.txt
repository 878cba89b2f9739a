nir_library(verify USES nir_eval nir_ir)
