hardwire_tests(compiler_emit compiler_passes runtime_engine sim_execute sim_system MLIRParser)
target_sources(tests_oracle PRIVATE ../models/numerics/emulated_vnni.cpp)
set_source_files_properties(../models/numerics/emulated_vnni.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)
set_source_files_properties(oracle.cpp rom_file.cpp PROPERTIES COMPILE_OPTIONS -O1) # Here the test does the work.
