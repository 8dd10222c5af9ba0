hardwire_library(PUBLIC models_support PRIVATE PkgConfig::pcre2 PkgConfig::utf8proc)
