hardwire_library(PUBLIC models_support rtl_registers PkgConfig::systemc)
