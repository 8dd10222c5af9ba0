hardwire_tests(sim_verilated)

# The shim is compiled at run time. This target, which nothing builds, shows it to clang-tidy and to editors, around one
# small module and with every feature on.
find_program(VERILATOR verilator REQUIRED)
execute_process(COMMAND ${VERILATOR} --getenv VERILATOR_ROOT OUTPUT_VARIABLE root OUTPUT_STRIP_TRAILING_WHITESPACE)
set(shim ${PROJECT_SOURCE_DIR}/sim/verilated/shim)
set(module ${PROJECT_SOURCE_DIR}/rtl/common/delay_line.sv)
add_custom_command(OUTPUT model/Vtop.h DEPENDS ${module} VERBATIM
                   COMMAND ${VERILATOR} --cc --prefix Vtop --Mdir model --trace-fst --no-skip-identical ${module})
add_custom_target(shim_model ALL DEPENDS model/Vtop.h)
file(CONFIGURE OUTPUT ports.inc CONTENT "{\"clk_i\", &top_.clk_i, 1, true},\n")

add_library(shim_for_lint OBJECT EXCLUDE_FROM_ALL ${shim}/instance.cpp ${shim}/runtime.cpp ${shim}/toggles.cpp)
add_dependencies(shim_for_lint shim_model)
set_target_properties(shim_for_lint PROPERTIES CXX_STANDARD 17)
target_compile_definitions(shim_for_lint PRIVATE VM_COVERAGE=1 VM_TRACE=1)
target_include_directories(shim_for_lint SYSTEM PRIVATE ${root}/include ${root}/include/vltstd
                           ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR}/model)
set_source_files_properties(${shim}/instance.cpp PROPERTIES COMPILE_OPTIONS "-include;${shim}/headers.h")
