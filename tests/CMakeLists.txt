find_package(GTest CONFIG REQUIRED)

nir_test(io USES nir_io nir_ir)
nir_test(vnnlib USES nir_vnnlib nir_ir)
