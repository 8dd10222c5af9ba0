hardwire_library(PUBLIC models_checkpoint models_image models_numerics models_support runtime_server PRIVATE
                 compiler_import compiler_interpret compiler_quantize sim_execute)
