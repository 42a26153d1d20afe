rigloop_library(export
  PUBLIC rigloop::experiments)
file(GLOB templates CONFIGURE_DEPENDS *.in)
rigloop_embed(rigloop_export c_templates ${templates})
