hardwire_tests(compiler_emit runtime_engine sim_execute sim_verilated)
target_sources(tests_rtl_links PRIVATE ../chip/chips.cpp)
