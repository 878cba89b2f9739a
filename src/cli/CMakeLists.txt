find_package(CLI11 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(nir ${sources})
target_link_libraries(nir PRIVATE CLI11::CLI11
  nir_report nir_review nir_problem nir_check nir_passes nir_verify nir_vnnlib nir_model nir_eval nir_io nir_ir)
set_source_files_properties(parser.cpp PROPERTIES COMPILE_DEFINITIONS NIR_VERSION="${PROJECT_VERSION}")
nir_compile_by_folder(nir)
# More would only lengthen the build. With less, the linker would give the library these unoptimised templates too.
target_compile_options(nir PRIVATE -O1)
# Protobuf's package names more of Abseil's libraries than anything calls, and each would be loaded at every start.
target_link_options(nir PRIVATE LINKER:--as-needed)

# Under this name the program is `nir inspect`.
add_custom_command(TARGET nir POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink nir $<TARGET_FILE_DIR:nir>/nir-inspect)
