name: nir
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx=15
  - cmake>=3.28
  - ninja
  - ccache
  # Libraries
  - libonnx=1.22
  - libprotobuf
  - eigen=5
  - libboost-headers>=1.88
  - tbb-devel
  - zlib
  - zstd
  - libarchive
  - libpng
  - libjpeg-turbo
  - miniz
  - cli11
  - nlohmann_json
  - fmt
  - re2
  - libutf8proc
  - graphviz
  - highs
  - flatbuffers
  # The Python package
  - nanobind
  - scikit-build-core
  - pip
  - distributed
  - cryptography
  # Tests, their oracles, and lint
  - gtest
  - python=3.11
  - onnx=1.22
  - onnxruntime=1.26.0=*cpu*
  - pytest
  - z3-solver
  - matplotlib-base
  - clang-tools=22
  - clang-22  # has the built-in headers that clang-tidy needs
  - ruff
  - mypy
