nir_library(verify USES nir_runtime nir_vnnlib nir_passes nir_eval nir_ir highs::highs)
