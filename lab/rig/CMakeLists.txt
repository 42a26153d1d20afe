rigloop_library(lab_rig
  PUBLIC rigloop::client rigloop::compile
  PRIVATE rigloop::loop OpenSSL::Crypto)
