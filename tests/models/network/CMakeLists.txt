hardwire_tests(models_network PkgConfig::crypto PkgConfig::httplib)
