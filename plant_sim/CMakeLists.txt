rigloop_library(plant_sim
  PUBLIC rigloop::core
  PRIVATE rigloop::runtime)
