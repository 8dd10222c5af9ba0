hardwire_library(PUBLIC sim_card)
