hardwire_library(PUBLIC models_chip PRIVATE sim_pcie)
