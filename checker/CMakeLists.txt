find_package(CLI11 CONFIG REQUIRED)

# The tests and the fuzzer link the library.
add_library(nir_checker STATIC check.cpp)
target_link_libraries(nir_checker PUBLIC nir_options PRIVATE nir_verify nir_ir nir_own_eigen TBB::tbb)

add_executable(nir-recheck main.cpp)
target_link_libraries(nir-recheck PRIVATE nir_checker CLI11::CLI11 nir_problem nir_verify nir_vnnlib nir_io nir_ir)
target_compile_definitions(nir-recheck PRIVATE NIR_VERSION="${PROJECT_VERSION}")
target_compile_options(nir-recheck PRIVATE -O1)
target_link_options(nir-recheck PRIVATE LINKER:--as-needed)
add_dependencies(nir nir-recheck)
