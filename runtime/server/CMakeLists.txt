hardwire_library(PUBLIC models_chat models_image models_support models_tokenizer runtime_engine PRIVATE
                 runtime_generation PkgConfig::httplib)
