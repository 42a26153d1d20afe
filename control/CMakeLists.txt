find_library(DSDP_LIBRARY dsdp REQUIRED)
find_path(DSDP_DIR dsdp5.h PATH_SUFFIXES dsdp REQUIRED)
find_library(NLOPT_LIBRARY NAMES nlopt_cxx nlopt REQUIRED)

rigloop_library(control
  PUBLIC rigloop::core
  PRIVATE ${DSDP_LIBRARY} ${NLOPT_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(rigloop_control SYSTEM PRIVATE ${DSDP_DIR})
