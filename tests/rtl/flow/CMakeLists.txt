add_test(NAME RtlScripts.CountAndMutateAsDocumented COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/scripts_test.py)

set(test Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/route_test.py $<TARGET_FILE:hardwire>)
add_test(NAME Flow.ExportsAndRefusesBadInput COMMAND ${test} WithoutTools)
foreach(case RoutedFigures Asap7 Sky130 DieInOpenroad)
  add_test(NAME OutsideFlow.${case} COMMAND ${test} ${case})
  set_tests_properties(OutsideFlow.${case} PROPERTIES LABELS outside SKIP_RETURN_CODE 77 TIMEOUT 1800)
endforeach()
