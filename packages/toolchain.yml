# The compiler and every library, for a system whose own packages do not suffice.
channels: [conda-forge, nodefaults]
dependencies:
  - ccache
  - cmake>=4.4
  - gcc>=16
  - gxx>=16
  - ninja
  - pkg-config
  - nodejs>=26 # For npm, which has dygraphs.
  - ceres-solver
  - cli11
  - dsdp
  - eigen
  - fmt
  - gtest
  - gmock
  - libboost-devel<1.86 # Later releases replace the interface of Boost.Process.
  - libgrpc
  - libmatio
  - libprotobuf
  - libtorch
  - muparser
  - nlohmann_json
  - nlopt
  - openblas
  - openssl
  - tomlplusplus
  - xbyak
  - zlib
