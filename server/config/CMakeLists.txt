rigloop_library(rig_config
  PUBLIC rigloop::compile rigloop::loop)
