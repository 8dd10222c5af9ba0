hardwire_tests(tools_sweep)
add_dependencies(tests_tools_sweep hardwire)

if(NOT openmpi_FOUND)
  set(lacking --without-mpi)
endif()
foreach(launcher Mpirun Slurm)
  add_test(NAME OutsideCluster.${launcher}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/cluster_test.py $<TARGET_FILE:hardwire> ${launcher}
                   ${lacking})
  set_tests_properties(OutsideCluster.${launcher} PROPERTIES LABELS outside SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()
