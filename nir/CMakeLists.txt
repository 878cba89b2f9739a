nir_library(ir)
nir_collect_families(nir_ir ops rules RuleTable)
