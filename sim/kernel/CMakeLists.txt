hardwire_library(PUBLIC PkgConfig::systemc PRIVATE models_support)
