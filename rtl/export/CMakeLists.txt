file(GLOB common CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/common/*.sv)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/blocks/*.sv ${PROJECT_SOURCE_DIR}/rtl/chip/*.sv)
set(packages ${PROJECT_BINARY_DIR}/rtl/registers/hardwire_registers_pkg.sv ${common} ${modules})
list(FILTER packages INCLUDE REGEX "_pkg.sv$")
set(sources ${packages} ${common} ${modules})
list(REMOVE_DUPLICATES sources)
add_custom_command(OUTPUT sources.inc DEPENDS embed.cmake ${sources} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/rtl -DBUILD_ROOT=${PROJECT_BINARY_DIR}/rtl "-DFILES=${sources}"
          -DOUTPUT=sources.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

hardwire_library(PUBLIC models_chip models_numerics PRIVATE models_silicon rtl_registers)
target_sources(rtl_export PRIVATE sources.inc)
