nir_library(io USES nir_ir ZLIB::ZLIB zstd::libzstd)
target_compile_definitions(nir_io PRIVATE ZLIB_CONST)
