hardwire_library(PUBLIC models_timing PkgConfig::systemc PRIVATE models_support sim_kernel)
