add_test(NAME RtlScripts.CountAndMutateAsDocumented COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/scripts_test.py)
