# find_package(rigloop) gives the target rigloop::client.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Boost 1.81 CONFIG)
find_dependency(Eigen3 CONFIG)
find_dependency(fmt CONFIG)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_dependency(Protobuf)
endif()
find_dependency(OpenSSL)
find_dependency(gRPC CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/rigloop-targets.cmake)
