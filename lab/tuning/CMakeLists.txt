rigloop_library(tuning
  PUBLIC rigloop::design rigloop::verification)
