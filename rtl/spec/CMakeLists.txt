find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter GLOBAL)
set(registers registers.h hardwire_registers_pkg.sv)
add_custom_command(OUTPUT ${registers} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${registers}
                   DEPENDS generate.py registers.toml)
set(isa isa.h command_word.h isa_pkg.sv)
add_custom_command(OUTPUT ${isa} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate_isa.py ${isa}
                   DEPENDS generate.py generate_isa.py isa.toml)
add_library(rtl_spec INTERFACE ${registers} ${isa})
