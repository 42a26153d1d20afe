rigloop_library(plant_sim
  PUBLIC rigloop::core
  PRIVATE rigloop::runtime ${CMAKE_DL_LIBS})
