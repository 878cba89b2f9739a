nir_library(vnnlib USES nir_ir nir_io re2::re2)
