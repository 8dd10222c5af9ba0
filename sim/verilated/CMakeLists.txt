file(GLOB shim CONFIGURE_DEPENDS shim/*.cpp shim/*.h)

hardwire_library(PUBLIC models_image models_isa models_numerics models_support rtl_export sim_card sim_system PRIVATE
                 models_timing sim_execute sim_kernel sim_links ${CMAKE_DL_LIBS})
hardwire_embed(sim_verilated ${CMAKE_CURRENT_SOURCE_DIR}/shim ${shim})
