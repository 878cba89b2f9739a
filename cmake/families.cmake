# Each file FAMILY.cpp in FOLDER defines `void add_FAMILY_KIND(TABLE&)`. This writes the function `add_all_KIND`, which
# calls them all, so that a new family needs no entry in any list.
function(nir_collect_families target folder kind table)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cpp)
  set(declarations "")
  set(calls "")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM family)
    string(APPEND declarations "void add_${family}_${kind}(${table}&);\n")
    string(APPEND calls "  add_${family}_${kind}(table);\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/all_${kind}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT
    "namespace nir {\nstruct ${table};\n${declarations}void add_all_${kind}(${table}& table) {\n${calls}}\n}\n")
  target_sources(${target} PRIVATE ${source})
endfunction()
