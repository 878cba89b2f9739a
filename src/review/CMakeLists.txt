nir_library(review USES nir_model nir_dialect nir_eval nir_ir)
