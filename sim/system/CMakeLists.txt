hardwire_library(PUBLIC models_image models_timing sim_card sim_pcie PRIVATE rtl_spec sim_kernel)
