nir_library(verify USES nir_passes nir_eval nir_ir highs::highs)
