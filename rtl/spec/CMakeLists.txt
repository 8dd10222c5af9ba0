find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter GLOBAL)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/registers.h ${CMAKE_CURRENT_BINARY_DIR}/hardwire_registers_pkg.sv)
add_custom_command(OUTPUT ${generated} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${generated}
                   DEPENDS generate.py registers.toml)
add_library(rtl_spec INTERFACE ${generated})
