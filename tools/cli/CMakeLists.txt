hardwire_program(hardwire CLI11::CLI11 models_support tools_api)
