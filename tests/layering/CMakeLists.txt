add_test(NAME Layering.FoldersIncludeOnlyWhatIsListed
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py ${PROJECT_SOURCE_DIR})
add_test(NAME Layering.EachKindOfBreachFails COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_test.py)
