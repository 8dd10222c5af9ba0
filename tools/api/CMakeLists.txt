hardwire_library(PUBLIC models_image models_support models_workload tools_measure tools_serving PRIVATE compiler_emit
                 compiler_floorplan compiler_import compiler_layout compiler_quantize compiler_rom models_chat
                 models_numerics models_physical models_presets models_settings models_tokenizer rtl_export
                 runtime_driver runtime_generation runtime_server sim_card sim_estimate sim_execute sim_pcie
                 sim_verilated tools_choose tools_eval tools_library tools_report tools_sweep tools_validate)
