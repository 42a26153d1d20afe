rigloop_library(reports
  PUBLIC rigloop::core nlohmann_json::nlohmann_json)
rigloop_embed(rigloop_reports page_assets ${DYGRAPHS_DIR}/dygraph.min.js ${DYGRAPHS_DIR}/dygraph.css
              ${CMAKE_CURRENT_SOURCE_DIR}/page.css ${CMAKE_CURRENT_SOURCE_DIR}/page.js)
