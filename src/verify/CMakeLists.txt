nir_library(verify USES nir_runtime nir_vnnlib nir_passes nir_eval nir_io nir_ir nir_own_eigen highs::highs)
target_compile_definitions(nir_verify PRIVATE NIR_OUTSIDE_THE_LEDGER)

file(GLOB ledger CONFIGURE_DEPENDS proof/*.cpp)
set_source_files_properties(${ledger} PROPERTIES COMPILE_OPTIONS -UNIR_OUTSIDE_THE_LEDGER)
