hardwire_tests(compiler_interpret models_checkpoint PkgConfig::crypto PkgConfig::httplib)
