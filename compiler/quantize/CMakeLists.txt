hardwire_library(PUBLIC compiler_interpret models_checkpoint models_image models_isa models_numerics models_support
                 models_tokenizer PRIVATE Eigen3::Eigen)
hardwire_float_kernels()
