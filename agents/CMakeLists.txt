rigloop_library(agents
  PUBLIC rigloop::client rigloop::control
  PRIVATE torch ZLIB::ZLIB PkgConfig::openblas)
if(TARGET PkgConfig::xsmm)
  target_link_libraries(rigloop_agents PRIVATE PkgConfig::xsmm PkgConfig::openblas)
  target_compile_definitions(rigloop_agents PRIVATE RIGLOOP_XSMM)
endif()
# LibTorch's headers are slow to compile, and its logging macros clash with gRPC's.
set_source_files_properties(engines/torch_network.cc engines/torch_ensemble.cc engines/kernels.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(engines/kernels.cc PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
