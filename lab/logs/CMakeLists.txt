rigloop_library(logs
  PUBLIC rigloop::core
  PRIVATE ${CSV_LIBRARY} Iconv::Iconv PkgConfig::expat PkgConfig::magic PkgConfig::zip)
