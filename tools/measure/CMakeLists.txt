hardwire_library(PUBLIC models_image models_support models_timing runtime_engine sim_system PRIVATE compiler_floorplan models_network
                 models_physical models_settings sim_estimate)
set_source_files_properties(result.cpp PROPERTIES COMPILE_DEFINITIONS HARDWIRE_VERSION="${PROJECT_VERSION}")
