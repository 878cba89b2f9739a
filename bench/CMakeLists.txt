add_executable(bench_read_query read_query.cpp)
target_link_libraries(bench_read_query PRIVATE nir_vnnlib)

add_executable(bench_threads threads.cpp)
target_link_libraries(bench_threads PRIVATE nir_verify nir_vnnlib nir_model)
target_link_options(bench_threads PRIVATE "LINKER:--wrap=pthread_mutex_lock,--wrap=pthread_mutex_unlock")

add_executable(bench_bounding_loop bounding_loop.cpp)
target_link_libraries(bench_bounding_loop PRIVATE nir_verify nir_vnnlib nir_model Eigen3::Eigen)

add_executable(bench_interfaces interfaces.cpp)
target_link_libraries(bench_interfaces PRIVATE nir::nir nir_options)
