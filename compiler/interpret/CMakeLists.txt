hardwire_library(PUBLIC models_checkpoint models_isa models_network PRIVATE compiler_dialect compiler_import
                 models_support Eigen3::Eigen)
hardwire_float_kernels()
