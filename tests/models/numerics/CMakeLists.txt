hardwire_tests(models_numerics)
set_source_files_properties(emulated_vnni.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi) # 512-bit vectors without AVX-512
