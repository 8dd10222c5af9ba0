hardwire_library(PUBLIC models_image models_isa models_timing runtime_driver runtime_kv PRIVATE models_physical
                 models_support)
