hardwire_library(PUBLIC compiler_dialect compiler_quantize models_physical MLIRPass PRIVATE compiler_floorplan
                 models_numerics models_timing MLIRTransformUtils)
hardwire_tablegen(passes.td passes.h.inc -gen-pass-decls)
