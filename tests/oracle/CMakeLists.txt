hardwire_tests(compiler_emit compiler_passes runtime_engine sim_execute sim_system MLIRParser)
target_sources(tests_oracle PRIVATE ../models/numerics/emulated_vnni.cpp ../sim/execute/families.cpp)
set_source_files_properties(../models/numerics/emulated_vnni.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)
# Here the test does the work.
set_source_files_properties(attention.cpp formats.cpp matrices.cpp recurrence.cpp rom_file.cpp vector_ops.cpp
                            PROPERTIES COMPILE_OPTIONS -O1)
