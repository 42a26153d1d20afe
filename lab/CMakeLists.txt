rigloop_library(lab
  PUBLIC rigloop::client rigloop::control nlohmann_json::nlohmann_json
  PRIVATE OpenSSL::Crypto ${CSV_LIBRARY})
rigloop_embed(rigloop_lab page_assets ${DYGRAPHS_DIR}/dygraph.min.js ${DYGRAPHS_DIR}/dygraph.css
              ${CMAKE_CURRENT_SOURCE_DIR}/report/page.css ${CMAKE_CURRENT_SOURCE_DIR}/report/page.js)
file(GLOB templates CONFIGURE_DEPENDS export/*.in scaffold/*.in)
rigloop_embed(rigloop_lab templates ${templates})
