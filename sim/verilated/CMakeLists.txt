file(GLOB shim CONFIGURE_DEPENDS shim/*)
set(embed ${PROJECT_SOURCE_DIR}/rtl/export/embed.cmake)
add_custom_command(OUTPUT shim.inc DEPENDS ${embed} ${shim} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR}/shim -DBUILD_ROOT=${CMAKE_CURRENT_BINARY_DIR}
          "-DFILES=${shim}" -DOUTPUT=shim.inc -P ${embed})

hardwire_library(PUBLIC rtl_export sim_system PRIVATE sim_execute ${CMAKE_DL_LIBS})
target_sources(sim_verilated PRIVATE shim.inc)
