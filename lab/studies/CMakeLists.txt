rigloop_library(studies
  PUBLIC rigloop::experiments)
