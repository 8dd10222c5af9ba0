hardwire_library(PUBLIC models_image models_support models_timing tools_measure tools_serving PRIVATE compiler_emit
                 compiler_import models_physical models_presets models_settings runtime_engine sim_card sim_estimate
                 tools_uncertainty tools_validate)
file(GLOB_RECURSE page CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
hardwire_embed(tools_report ${CMAKE_CURRENT_SOURCE_DIR} ${page})
