hardwire_library(PUBLIC compiler_quantize models_checkpoint models_image models_support models_timing PRIVATE
                 compiler_emit compiler_import models_physical models_settings tools_measure)
