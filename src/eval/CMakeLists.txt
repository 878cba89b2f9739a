nir_library(eval USES nir_ir nir_own_eigen TBB::tbb re2::re2 utf8proc::utf8proc)
nir_collect_families(nir_eval kernels kernels KernelTable)
# A fused multiply-add rounds once where the formulas round twice. Only the sums of matrix products are fused.
target_compile_options(nir_eval PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
set_source_files_properties(compute/row_combination.cpp compute/packed_product.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
