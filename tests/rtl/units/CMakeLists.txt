# A program for each block, so that one can be built and run alone.
file(GLOB files CONFIGURE_DEPENDS *_test.cpp)
foreach(file IN LISTS files)
  cmake_path(GET file STEM block)
  add_executable(rtl_${block} ${file})
  hardwire_configure(rtl_${block})
  hardwire_register_tests(rtl_${block} compiler_emit sim_execute sim_verilated)
endforeach()
