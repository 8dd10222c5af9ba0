hardwire_program(hardwire-opt compiler_passes MLIROptLib)
