# The programs, the C++ library and the Python package, for any machine of the architecture:
#   rattler-build build --recipe recipe --channel conda-forge
context:
  version: 0.1.0

package:
  name: nir-onnx
  version: ${{ version }}

source:
  path: ..

build:
  number: 0
  skip: not linux
  script:
    env:
      CMAKE_CXX_COMPILER_LAUNCHER: ${{ env.get("CMAKE_CXX_COMPILER_LAUNCHER", default="") }}
    content:
      - export CMAKE_BUILD_PARALLEL_LEVEL=$CPU_COUNT CMAKE_GENERATOR=Ninja
      - $PYTHON -m pip install . -v --no-deps --no-build-isolation -Cbuild-dir=build -Ccmake.define.NIR_DOT=$PREFIX/bin/dot
      - cmake --install build --prefix $PREFIX --component library

requirements:
  build:
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=3.28
    - ninja
  host:
    - python
    - pip
    - nanobind >=2.12
    - scikit-build-core >=1.1
    - cli11
    - eigen 5.*
    - flatbuffers
    - fmt
    - highs
    - libabseil
    - libarchive
    - libboost-headers >=1.88
    - libjpeg-turbo
    - libonnx 1.22.*
    - libpng
    - libprotobuf
    - libutf8proc
    - miniz
    - nlohmann_json
    - re2
    - tbb-devel
    - zlib
    - zstd
  run:
    - python
    - numpy >=1.26
    - ml_dtypes >=0.5
    - graphviz
    # The library is static, so find_package(nir) looks for what it was built with.
    - eigen 5.*
    - ${{ pin_compatible("flatbuffers", upper_bound="x") }}
    - ${{ pin_compatible("highs", upper_bound="x.x") }}
    - ${{ pin_compatible("libonnx", upper_bound="x.x") }}
    - libboost-headers
    - libjpeg-turbo
    - libpng
    - miniz
    - nlohmann_json
    - re2
    - tbb-devel
    - zlib
    - zstd

tests:
  - python:
      imports: [nir_onnx]
      pip_check: false
  - files:
      source: [models/]
    script:
      - test "$(nir --version)" = ${{ version }}
      - nir-inspect models/classifier.onnx
      - nir verify models/classifier.onnx models/stops_when_hot.vnnlib --expect unsat

about:
  summary: A reader, checker and verifier for neural networks
  license: MIT
  license_file: LICENSE
