file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/*.sv)
list(APPEND sources ${PROJECT_BINARY_DIR}/rtl/registers/hardwire_registers_pkg.sv)
add_custom_command(OUTPUT sources.inc DEPENDS embed.cmake ${sources} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/rtl -DBUILD_ROOT=${PROJECT_BINARY_DIR}/rtl "-DFILES=${sources}"
          -DOUTPUT=sources.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

hardwire_library(PUBLIC models_chip models_numerics PRIVATE models_silicon rtl_registers)
target_sources(rtl_export PRIVATE sources.inc)
