rigloop_library(plant_sim
  PUBLIC rigloop::core rigloop::runtime)
