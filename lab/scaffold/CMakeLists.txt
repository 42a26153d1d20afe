rigloop_library(scaffold
  PUBLIC rigloop::tuning
  PRIVATE nlohmann_json::nlohmann_json)
file(GLOB templates CONFIGURE_DEPENDS *.in)
rigloop_embed(rigloop_scaffold experiment_templates ${templates})
