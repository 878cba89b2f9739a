find_package(Protobuf CONFIG REQUIRED)  # before ONNX, whose package would pick CMake's own module
find_package(ONNX REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(re2 CONFIG REQUIRED)
find_package(utf8proc CONFIG REQUIRED)
find_package(highs CONFIG REQUIRED)
find_package(flatbuffers CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# conda-forge's libboost-headers comes without a CMake package.
find_path(NIR_BOOST_INCLUDE_DIR boost/describe.hpp REQUIRED)
add_library(nir_boost INTERFACE)
target_include_directories(nir_boost SYSTEM INTERFACE ${NIR_BOOST_INCLUDE_DIR})

# Of the static libarchive only the tar reader is linked. The shared one would load ICU, libxml2 and OpenSSL whenever
# a program starts.
find_path(NIR_ARCHIVE_INCLUDE_DIR archive_entry.h REQUIRED)
find_library(NIR_ARCHIVE_LIBRARY NAMES libarchive.a archive REQUIRED)
add_library(nir_archive INTERFACE)
target_include_directories(nir_archive SYSTEM INTERFACE ${NIR_ARCHIVE_INCLUDE_DIR})
target_link_libraries(nir_archive INTERFACE ${NIR_ARCHIVE_LIBRARY})
