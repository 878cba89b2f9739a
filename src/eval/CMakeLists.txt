nir_library(eval USES nir_ir nir_own_eigen TBB::tbb re2::re2 utf8proc::utf8proc)
nir_collect_families(nir_eval kernels kernels KernelTable)
# A fused multiply-add rounds once where the formulas round twice. Only the sums of products are fused.
set(arithmetic -ffp-contract=off -fno-math-errno -fno-trapping-math $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
# Wide vectors are passed only among functions that are inlined, or compiled for the same instructions.
target_compile_options(nir_eval PRIVATE ${arithmetic} -Wno-psabi)
set_source_files_properties(compute/row_combination.cpp compute/packed_product.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
set_source_files_properties(compute/convolution_tiles.cpp compute/depthwise.cpp
  PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;$<$<CXX_COMPILER_ID:GNU>:--param=avoid-fma-max-bits=0>")

# See compute/eigen_loops.hpp. The instructions are those of src/vectors/dispatch.hpp.
set_source_files_properties(compute/eigen_loops.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(instructions_32 -mavx2 -mfma)
  set(instructions_64 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma)
  foreach(bytes 32 64)
    add_library(nir_eigen_${bytes} OBJECT compute/eigen_loops.cpp)
    target_link_libraries(nir_eigen_${bytes} PRIVATE nir_options Eigen3::Eigen)
    target_compile_definitions(nir_eigen_${bytes} PRIVATE NIR_EIGEN_BYTES=${bytes} Eigen=nir_eigen_${bytes})
    target_compile_options(nir_eigen_${bytes} PRIVATE -O2 ${arithmetic} ${instructions_${bytes}})
    set_target_properties(nir_eigen_${bytes} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_sources(nir_eval PRIVATE $<TARGET_OBJECTS:nir_eigen_${bytes}>)
  endforeach()
endif()
