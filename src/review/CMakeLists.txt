nir_library(review USES nir_model nir_dialect nir_eval nir_ir)
# Its short files spend most of their time in the same headers.
set_target_properties(nir_review PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 UNITY_BUILD_RELOCATABLE ON)
