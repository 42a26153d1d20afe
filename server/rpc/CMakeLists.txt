rigloop_library(server
  PUBLIC rigloop::rig
  PRIVATE rigloop_services gRPC::grpc++_reflection OpenSSL::Crypto)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/health.pb.cc ${generated}/health.pb.h
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated} health.proto
  DEPENDS health.proto)
add_library(rigloop_health STATIC ${generated}/health.pb.cc)
set_target_properties(rigloop_health PROPERTIES UNITY_BUILD OFF)
target_include_directories(rigloop_health SYSTEM PUBLIC ${generated})
target_link_libraries(rigloop_health PUBLIC protobuf::libprotobuf)
target_link_libraries(rigloop_server PRIVATE rigloop_health)
