hardwire_library(PUBLIC models_image models_timing models_workload runtime_engine sim_pcie sim_system tools_measure
                 PRIVATE models_physical models_presets models_settings models_support sim_estimate)
