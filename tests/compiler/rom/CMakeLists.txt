hardwire_tests(compiler_import)
add_dependencies(tests_compiler_rom hardwire)
add_test(NAME RomScripts.MeasureAndRefuseAsDocumented COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_test.py)
