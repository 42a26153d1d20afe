rigloop_library(control
  PUBLIC rigloop::core)
