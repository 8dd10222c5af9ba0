hardwire_library(PUBLIC models_checkpoint models_isa models_network PRIVATE compiler_dialect compiler_import
                 models_support Eigen3::Eigen)

# Optimised in every build type: an inline function left out of line here could stand in for its plain twin.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set_source_files_properties(matmul_avx2.cpp PROPERTIES COMPILE_OPTIONS "-O2;-mavx2;-mfma")
endif()
