nir_library(check USES nir_problem nir_model nir_verify nir_runtime nir_vnnlib nir_eval nir_io nir_ir nir_archive nlohmann_json::nlohmann_json)
# Checking spends its time in the reader and the evaluator. Only the scan of the weights gains from more.
target_compile_options(nir_check PRIVATE -O1)
target_compile_definitions(nir_check PRIVATE NIR_VERSION="${PROJECT_VERSION}")
set_source_files_properties(non_finite.cpp PROPERTIES COMPILE_OPTIONS -O3)

# Only this one short file is compiled anew when any source changes.
file(GLOB_RECURSE code CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  ../../include/*.hpp ../../nir/*.[ch]pp ../*.[ch]pp ../*.fbs ../CMakeLists.txt ../../cmake/targets.cmake)
list(JOIN code "\n" listing)
file(CONFIGURE OUTPUT code.txt CONTENT "${listing}\n")
list(TRANSFORM code PREPEND ${PROJECT_SOURCE_DIR}/)
set(script ${PROJECT_SOURCE_DIR}/cmake/build_id.cmake)
add_custom_command(OUTPUT build_id.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=code.txt -DOUTPUT=build_id.cpp -P ${script}
  DEPENDS ${script} ${CMAKE_CURRENT_BINARY_DIR}/code.txt ${code} VERBATIM)
target_sources(nir_check PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/build_id.cpp)
