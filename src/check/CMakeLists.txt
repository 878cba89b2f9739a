nir_library(check USES nir_problem nir_model nir_verify nir_vnnlib nir_eval nir_io nir_ir nir_archive nlohmann_json::nlohmann_json)
# Its many short files spend most of their time in the same headers.
set_target_properties(nir_check PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 UNITY_BUILD_RELOCATABLE ON)
# Checking spends its time in the reader and the evaluator. Only the scan of the weights gains from more.
target_compile_options(nir_check PRIVATE -O1)
set_source_files_properties(non_finite.cpp PROPERTIES COMPILE_OPTIONS -O3)
