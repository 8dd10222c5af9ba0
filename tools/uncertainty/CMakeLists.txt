hardwire_library(PUBLIC compiler_quantize models_checkpoint models_image models_physical models_support models_timing
                 tools_measure PRIVATE compiler_floorplan compiler_emit compiler_import models_settings)
