hardwire_library(PUBLIC models_chip sim_pcie PRIVATE sim_execute)
