rigloop_library(client
  PUBLIC rigloop::core rigloop::proto
  PRIVATE rigloop_services OpenSSL::Crypto)
target_compile_definitions(rigloop_client PRIVATE BOOST_PROCESS_USE_STD_FS)
