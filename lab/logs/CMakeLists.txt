rigloop_library(logs
  PUBLIC rigloop::core
  PRIVATE ${CSV_LIBRARY})
