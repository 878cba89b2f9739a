nir_library(problem USES nir_verify nir_passes nir_vnnlib nir_model nir_ir)
