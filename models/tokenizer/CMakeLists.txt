hardwire_library(PUBLIC models_support PRIVATE models_chat PkgConfig::pcre2 PkgConfig::utf8proc)
