hardwire_library(PRIVATE fmt::fmt)
