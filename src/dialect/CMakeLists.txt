nir_library(dialect USES nir_eval nir_ir flatbuffers::flatbuffers)

# These libraries only build graphs, so more optimisation would only lengthen the build.
function(nir_compile_as_dialect target)
  # A fused multiply-add would change the multipliers and positions that the formats define in floats.
  target_compile_options(${target} PRIVATE -O1 -ffp-contract=off)
endfunction()
nir_compile_as_dialect(nir_dialect)

# Makes the library `nir_NAME` of the current folder, whose NAME.fbs becomes <NAME_generated.h> and, to be consulted at
# run time, <NAME_bfbs_generated.h>.
function(nir_flatbuffers_format name)
  set(headers ${CMAKE_CURRENT_BINARY_DIR}/${name}_generated.h ${CMAKE_CURRENT_BINARY_DIR}/${name}_bfbs_generated.h)
  add_custom_command(OUTPUT ${headers} DEPENDS ${name}.fbs VERBATIM
    COMMAND flatbuffers::flatc --cpp --scoped-enums --bfbs-gen-embed ${CMAKE_CURRENT_SOURCE_DIR}/${name}.fbs)
  nir_library(${name} USES nir_dialect nir_ir flatbuffers::flatbuffers)
  target_sources(nir_${name} PRIVATE ${headers})
  target_include_directories(nir_${name} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  nir_compile_as_dialect(nir_${name})
endfunction()
