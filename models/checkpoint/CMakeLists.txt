hardwire_library(PUBLIC models_network models_support PRIVATE models_presets PkgConfig::crypto PkgConfig::curl)

# g++ vectorises the loops that convert and merge only at -O3.
set_source_files_properties(adapter.cpp float_tensor.cpp safetensors_source.cpp PROPERTIES COMPILE_OPTIONS -O3)
