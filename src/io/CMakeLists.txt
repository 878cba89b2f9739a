nir_library(io USES nir_ir ZLIB::ZLIB)
target_compile_definitions(nir_io PRIVATE ZLIB_CONST)
