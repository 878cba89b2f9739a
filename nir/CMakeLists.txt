nir_library(ir)
