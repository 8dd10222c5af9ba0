hardwire_library(PUBLIC PkgConfig::systemc)
