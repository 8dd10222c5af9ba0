hardwire_program(hardwire-bench models_network)
