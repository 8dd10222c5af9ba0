hardwire_library(PUBLIC compiler_dialect MLIRPass PRIVATE compiler_floorplan)
hardwire_tablegen(passes.td passes.h.inc -gen-pass-decls)
