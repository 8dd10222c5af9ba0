hardwire_tests(models_network PkgConfig::httplib)
