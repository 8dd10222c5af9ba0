hardwire_library(PUBLIC fmt::fmt nlohmann_json::nlohmann_json Threads::Threads PRIVATE yaml-cpp PkgConfig::pcre2
                 PkgConfig::utf8proc PkgConfig::xxhash)
