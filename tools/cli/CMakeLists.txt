hardwire_program(hardwire CLI11::CLI11 compiler_emit models_chat models_presets models_tokenizer rtl_export runtime_server
                 sim_card sim_estimate sim_execute sim_verilated tools_eval tools_measure compiler_layout tools_library
                 tools_report tools_serving tools_sweep tools_validate)
# Commands only parse, call and print.
target_compile_options(hardwire PRIVATE -O0)
