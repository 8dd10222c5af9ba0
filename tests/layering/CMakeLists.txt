add_test(NAME Layering.NoFolderIncludesWhatItMustNot COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${PROJECT_SOURCE_DIR})

file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/broken/runtime/peek.h "#include <systemc>\n")
add_test(NAME Layering.AForbiddenIncludeFails COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${CMAKE_CURRENT_BINARY_DIR}/broken)
set_tests_properties(Layering.AForbiddenIncludeFails PROPERTIES WILL_FAIL ON)
