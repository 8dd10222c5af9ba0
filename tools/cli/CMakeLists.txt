hardwire_program(hardwire CLI11::CLI11 models_support tools_api)
# Commands only parse, call and print.
target_compile_options(hardwire PRIVATE -O0)
