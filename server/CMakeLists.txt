rigloop_library(server
  PUBLIC rigloop::proto
  PRIVATE rigloop_services gRPC::grpc++_reflection OpenSSL::Crypto ${CMAKE_DL_LIBS})
