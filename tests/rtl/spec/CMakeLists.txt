add_test(NAME Registers.ManualPageIsCurrent
         COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/rtl/spec/generate.py --check
                 ${PROJECT_SOURCE_DIR}/docs/registers.md)
find_program(VERILATOR verilator REQUIRED)
add_test(NAME Registers.PackagePassesLint
         COMMAND ${VERILATOR} --lint-only -Wall --top-module record_sizes
                 ${PROJECT_BINARY_DIR}/rtl/spec/hardwire_registers_pkg.sv ${CMAKE_CURRENT_SOURCE_DIR}/record_sizes.sv)
add_test(NAME Isa.NewOpsReachTheRtl COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/isa_test.py)
