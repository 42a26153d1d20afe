rigloop_library(sweep
  PUBLIC rigloop::experiments
  PRIVATE tomlplusplus::tomlplusplus)
target_compile_definitions(rigloop_sweep PRIVATE BOOST_PROCESS_USE_STD_FS)
rigloop_embed(rigloop_sweep ray_driver ${CMAKE_CURRENT_SOURCE_DIR}/ray_driver.py)
