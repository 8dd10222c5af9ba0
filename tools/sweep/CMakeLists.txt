hardwire_library(PUBLIC models_checkpoint models_settings models_support models_timing models_workload tools_measure PRIVATE
                 compiler_emit compiler_import models_tokenizer sim_estimate tools_choose tools_eval tools_report tools_serving
                 Eigen3::Eigen ${CMAKE_DL_LIBS})

# OpenMPI is optional, and only its header is used here. The glob makes a build notice when it is installed or removed.
pkg_get_variable(package_folders pkg-config pc_path)
string(REPLACE ":" "/ompi-c.pc;" package_files "${package_folders}/ompi-c.pc")
file(GLOB package_files CONFIGURE_DEPENDS ${package_files})
unset(openmpi_FOUND CACHE)
pkg_check_modules(openmpi QUIET ompi-c)
set_source_files_properties(ranks.cpp PROPERTIES COMPILE_DEFINITIONS HARDWIRE_MPI=$<BOOL:${openmpi_FOUND}>
                            COMPILE_OPTIONS "$<$<BOOL:${openmpi_FOUND}>:-isystem$<JOIN:${openmpi_INCLUDE_DIRS},$<SEMICOLON>-isystem>>")
