hardwire_tests(compiler_emit models_presets sim_card sim_estimate sim_execute tools_measure
               PkgConfig::crypto PkgConfig::httplib)
add_dependencies(tests_end_to_end hardwire)
