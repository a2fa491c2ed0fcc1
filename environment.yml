# One solve, because LibTorch, gRPC and Protobuf must agree on one ABI.
name: nudge
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Libraries
  - cli11=2.7
  - cpp-httplib=0.43
  - eigen=5.0
  - icu=78
  - libgrpc=1.80
  - libjpeg-turbo=3
  - libmujoco=3.12
  - libsqlite=3.54
  - libtorch=2.10
  - nlohmann_json=3.12
  - openssl=3
  - prometheus-cpp=1.3
  - spdlog=1.17
  - sqlitecpp=3.3
  - tomlplusplus=3.3
  # Python
  - python=3.12
  - grpcio=1.80
  - matplotlib-base=3.11
  - nanobind=2.12
  - numpy=2
  - pip
  - pytorch-cpu=2.10
  - safetensors=0.8
  # Build
  - ccache=4
  - cmake=4
  - cxx-compiler
  - gxx=15
  - mold=2
  - ninja=1
  # Tests and linters
  - clang-22=22.1 # the compiler headers that clang-tidy parses with
  - clang-tools=22.1
  - gmock=1.17
  - gtest=1.17
  - mypy=1.20
  - pytest=9
  - rapidcheck=2023.4
  - ruff=0.16
