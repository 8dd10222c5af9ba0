# A program for each unit, so that one can be built and run alone.
file(GLOB files CONFIGURE_DEPENDS *_test.cpp)
foreach(file IN LISTS files)
  cmake_path(GET file STEM unit)
  add_executable(rtl_${unit} ${file})
  hardwire_configure(rtl_${unit})
  hardwire_register_tests(rtl_${unit} compiler_emit sim_execute sim_verilated)
endforeach()
