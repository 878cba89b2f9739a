find_package(Protobuf CONFIG REQUIRED)  # before ONNX, whose package would pick CMake's own module
find_package(ONNX REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(re2 CONFIG REQUIRED)
find_package(utf8proc CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

# conda-forge's libboost-headers comes without a CMake package.
find_path(NIR_BOOST_INCLUDE_DIR boost/describe.hpp REQUIRED)
add_library(nir_boost INTERFACE)
target_include_directories(nir_boost SYSTEM INTERFACE ${NIR_BOOST_INCLUDE_DIR})
