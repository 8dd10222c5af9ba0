hardwire_tests(compiler_import compiler_interpret models_checkpoint PkgConfig::crypto PkgConfig::httplib)
