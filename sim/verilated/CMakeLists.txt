file(GLOB shim CONFIGURE_DEPENDS shim/*.cpp shim/*.h)

hardwire_library(PUBLIC rtl_export sim_system PRIVATE sim_execute ${CMAKE_DL_LIBS})
hardwire_embed(sim_verilated ${CMAKE_CURRENT_SOURCE_DIR}/shim ${shim})
