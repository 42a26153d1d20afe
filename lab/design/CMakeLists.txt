rigloop_library(design
  PUBLIC rigloop::compile rigloop::control)
