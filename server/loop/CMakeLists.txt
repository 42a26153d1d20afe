rigloop_library(loop
  PUBLIC rigloop::runtime rigloop::plant_sim
  PRIVATE rigloop::control)
