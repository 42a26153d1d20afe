rigloop_library(rig
  PUBLIC rigloop::devices)
