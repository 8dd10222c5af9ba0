hardwire_library(PUBLIC models_support PRIVATE models_presets models_tokenizer Eigen3::Eigen PkgConfig::crypto PkgConfig::curl)

# g++ vectorises the loops that convert and merge only at -O3.
set_source_files_properties(adapter.cpp float_tensor.cpp seeded.cpp PROPERTIES COMPILE_OPTIONS -O3)

# Optimised in every build type: an inline function left out of line here could stand in for its plain twin.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set_source_files_properties(matmul_avx2.cpp PROPERTIES COMPILE_OPTIONS "-O2;-mavx2;-mfma")
endif()
