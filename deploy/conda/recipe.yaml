# Build it with deploy/conda/build, which gives `version`, and environment.yml's pin for each name.
package:
  name: nudge
  version: ${{ version }}

source:
  path: ../..

build:
  script:
    env:
      CCACHE_DIR: ${{ env.get("CCACHE_DIR") }}
      CCACHE_COMPILERCHECK: content
      CMAKE_BUILD_PARALLEL_LEVEL: ${{ env.get("CMAKE_BUILD_PARALLEL_LEVEL") }}
      CMAKE_CXX_COMPILER_LAUNCHER: ccache
    # pip configures the one build folder, so the client is compiled once for Python and the programs.
    # libtorch.so has no symbols, so --as-needed would drop it, but it is what loads the CUDA backend.
    content: >-
      export CMAKE_GENERATOR=Ninja LDFLAGS="$LDFLAGS -Wl,--no-as-needed"

      "$PYTHON" -m pip install . --verbose --no-deps --no-build-isolation -C build-dir=build
      -C cmake.define.NUDGE_LEARNING=ON -C cmake.define.NUDGE_TOOLS=ON
      -C cmake.define.CMAKE_CXX_FLAGS_RELEASE="-O2 -DNDEBUG"

      cmake --build build

      cmake --install build --prefix "$PREFIX" --strip

requirements:
  build:
    - ccache
    - cmake
    - gxx_linux-64 ${{ gxx }}.*
    - ninja
    - sysroot_linux-64 2.34.*
  host:
    - cli11
    - cpp-httplib
    - eigen
    - fmt
    - icu
    - libabseil
    - libgrpc
    - libjpeg-turbo
    - libmujoco
    - libprotobuf
    - libsqlite
    # The CUDA builds have the same ABI, so one package runs with either.
    - libtorch ${{ libtorch }}.* cpu*
    - nanobind
    - nlohmann_json
    - openssl
    - pip
    - prometheus-cpp
    - python
    - scikit-build-core
    - spdlog
    - sqlitecpp
    - tomlplusplus
  run:
    - numpy
    - python
  ignore_run_exports:
    from_package: [cli11, cpp-httplib, eigen, nanobind, nlohmann_json]

about:
  summary: Adapts a frozen flow-matching robot policy from human corrections
  license: MIT
  license_file: LICENSE
