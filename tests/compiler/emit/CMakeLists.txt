hardwire_tests(compiler_emit PkgConfig::crypto PkgConfig::httplib)
add_dependencies(tests_compiler_emit hardwire)
