rigloop_library(verification
  PUBLIC rigloop::compile rigloop::control rigloop::reports
  PRIVATE rigloop::loop)
