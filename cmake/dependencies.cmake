# What the libraries need. The installed package reads this file too, with its own `nir_find`.
nir_find(Protobuf CONFIG)  # before ONNX, whose package would pick CMake's own module
nir_find(ONNX)
nir_find(Eigen3 CONFIG)
nir_find(TBB CONFIG)
nir_find(ZLIB)
nir_find(zstd CONFIG)
nir_find(PNG)
nir_find(libjpeg-turbo CONFIG)
nir_find(miniz CONFIG)
nir_find(fmt CONFIG)
nir_find(re2 CONFIG)
nir_find(utf8proc CONFIG)
nir_find(highs CONFIG)
nir_find(flatbuffers CONFIG)
nir_find(nlohmann_json CONFIG)

# conda-forge's libboost-headers comes without a CMake package.
find_path(NIR_BOOST_INCLUDE_DIR boost/describe.hpp REQUIRED)
add_library(nir_boost INTERFACE IMPORTED)
target_include_directories(nir_boost SYSTEM INTERFACE ${NIR_BOOST_INCLUDE_DIR})

# Of the static libarchive only the tar reader is linked. The shared one would load ICU, libxml2 and OpenSSL whenever
# a program starts.
find_path(NIR_ARCHIVE_INCLUDE_DIR archive_entry.h REQUIRED)
find_library(NIR_ARCHIVE_LIBRARY NAMES libarchive.a archive REQUIRED)
add_library(nir_archive INTERFACE IMPORTED)
target_include_directories(nir_archive SYSTEM INTERFACE ${NIR_ARCHIVE_INCLUDE_DIR})
target_link_libraries(nir_archive INTERFACE ${NIR_ARCHIVE_LIBRARY})

# Eigen's templates differ with the vector instructions. Under another name, the linker cannot mix nir's with those of a
# program that is compiled with other flags.
add_library(nir_own_eigen INTERFACE IMPORTED)
target_link_libraries(nir_own_eigen INTERFACE Eigen3::Eigen)
target_compile_definitions(nir_own_eigen INTERFACE Eigen=nir_eigen)
