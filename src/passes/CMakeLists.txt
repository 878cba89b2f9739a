nir_library(passes USES nir_eval nir_ir)
