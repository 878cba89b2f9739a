nir_library(verify USES nir_runtime nir_vnnlib nir_passes nir_eval nir_io nir_ir nir_own_eigen highs::highs)

file(GLOB_RECURSE outside_the_ledger CONFIGURE_DEPENDS *.cpp)
file(GLOB ledger CONFIGURE_DEPENDS proof/*.cpp)
list(REMOVE_ITEM outside_the_ledger ${ledger})
set_source_files_properties(${outside_the_ledger} PROPERTIES COMPILE_DEFINITIONS NIR_OUTSIDE_THE_LEDGER)
