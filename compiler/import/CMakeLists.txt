hardwire_library(PUBLIC models_checkpoint models_settings PRIVATE compiler_dialect models_isa models_network
                 models_support Eigen3::Eigen)

# g++ vectorises the loops that draw and convert only at -O3.
set_source_files_properties(seeded.cpp PROPERTIES COMPILE_OPTIONS -O3)
