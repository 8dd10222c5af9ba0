hardwire_library(PUBLIC models_chip)
