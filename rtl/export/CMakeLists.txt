file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/*.sv)
list(APPEND sources ${PROJECT_BINARY_DIR}/rtl/spec/hardwire_registers_pkg.sv ${PROJECT_BINARY_DIR}/rtl/spec/isa_pkg.sv)

hardwire_library(PUBLIC models_image models_support rtl_spec PRIVATE models_isa models_numerics models_timing)
hardwire_embed(rtl_export ${PROJECT_SOURCE_DIR}/rtl ${sources})
