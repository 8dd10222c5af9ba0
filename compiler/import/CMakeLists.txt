hardwire_library(PUBLIC models_checkpoint models_network models_settings PRIVATE compiler_dialect models_isa
                 models_support Eigen3::Eigen)

# Each file in families/ defines the function of its own name. A linker would drop families that registered themselves
# from a static library, so family.cpp calls the functions through this generated list.
file(GLOB families CONFIGURE_DEPENDS families/*.cpp)
target_sources(compiler_import PRIVATE ${families})
list(TRANSFORM families REPLACE ".*/([^/]*)\\.cpp$" "FAMILY_FILE(\\1)\n")
string(JOIN "" rows ${families})
file(CONFIGURE OUTPUT families.inc CONTENT "${rows}")

# g++ vectorises the loops that draw and convert only at -O3.
set_source_files_properties(seeded.cpp PROPERTIES COMPILE_OPTIONS -O3)
