hardwire_library(PUBLIC models_settings models_support sim_kernel PkgConfig::systemc PRIVATE models_timing rtl_spec)
