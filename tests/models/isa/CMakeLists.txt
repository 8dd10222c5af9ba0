add_test(NAME OpTable.ANewOpFailsToBuildUntilEveryLevelKnowsIt
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/new_op_test.py ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
