hardwire_library(PUBLIC models_image models_isa models_physical models_settings models_timing rtl_spec sim_pcie PRIVATE
                 models_support sim_execute sim_kernel sim_links)
