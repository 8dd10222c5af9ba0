find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter GLOBAL)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/registers.h ${CMAKE_CURRENT_BINARY_DIR}/hardwire_registers_pkg.sv)
add_custom_command(OUTPUT ${generated} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${generated}
                   DEPENDS generate.py registers.toml)
set(isa ${CMAKE_CURRENT_BINARY_DIR}/isa.h)
add_custom_command(OUTPUT ${isa} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate_isa.py ${isa}
                   DEPENDS generate_isa.py isa.toml)
add_library(rtl_spec INTERFACE ${generated} ${isa})
