rigloop_library(settings
  PUBLIC rigloop::core rigloop::proto
  PRIVATE tomlplusplus::tomlplusplus)
foreach(kind models specifications experiments rigs)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/${kind}/*.toml)
  rigloop_embed(rigloop_settings ${kind} ${files})
endforeach()
