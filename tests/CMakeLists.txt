find_package(GTest CONFIG REQUIRED)

add_library(test_support STATIC support/operators.cpp)
target_link_libraries(test_support PUBLIC nir_eval nir_ir GTest::gmock)
target_compile_options(test_support PRIVATE -O0)

nir_test(ir USES test_support)
nir_test(eval USES test_support)
nir_test(ops USES test_support)
nir_test(passes USES nir_passes test_support)
nir_test(io USES nir_io nir_ir)
nir_test(vnnlib USES nir_vnnlib nir_ir)
nir_test(verify USES test_support nir_verify nir_vnnlib nir_eval nir_ir)
nir_test(report USES nir_report nir_ir)
