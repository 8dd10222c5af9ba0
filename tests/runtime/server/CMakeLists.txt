hardwire_tests(runtime_server sim_execute sim_system tools_eval tests_heap PkgConfig::httplib)
