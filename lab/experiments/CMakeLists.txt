rigloop_library(experiments
  PUBLIC rigloop::client rigloop::design rigloop::logs rigloop::reports rigloop::verification)
