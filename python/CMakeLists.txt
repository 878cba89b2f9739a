if(NOT NIR_BUILD_PROGRAMS)
  message(FATAL_ERROR "NIR_BUILD_PYTHON needs NIR_BUILD_PROGRAMS")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(nir_python NOMINSIZE PROTECT_STACK NB_SUPPRESS_WARNINGS ${sources})
nir_compile_by_folder(nir_python)
set_target_properties(nir_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY nir_onnx)
target_link_libraries(nir_python PRIVATE nir_report nir::nir)
# As for the programs.
target_compile_options(nir_python PRIVATE -O1)
target_link_options(nir_python PRIVATE LINKER:--as-needed)
add_dependencies(nir_python nir)
set_source_files_properties(bindings/module.cpp PROPERTIES COMPILE_DEFINITIONS NIR_VERSION="${PROJECT_VERSION}")

# With these links the package can be imported from the build's python/.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} nir_onnx/*.py nir_onnx/*.pyi nir_onnx/py.typed)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nir_onnx)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS nir_python DESTINATION nir_onnx COMPONENT python)
endif()
