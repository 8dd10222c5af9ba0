hardwire_library(PUBLIC models_support GTest::gmock)
set_source_files_properties(files.cpp PROPERTIES COMPILE_DEFINITIONS
  "HARDWIRE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";HARDWIRE_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")
