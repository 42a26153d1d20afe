rigloop_library(runtime
  PUBLIC rigloop::core
  PRIVATE PkgConfig::muparser)
