# The data files are compiled in, so that the program works from any folder.
file(GLOB_RECURSE data CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.json *.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${data})
foreach(path IN LISTS data)
  file(READ ${path} text)
  cmake_path(GET path PARENT_PATH kind)
  cmake_path(GET path STEM LAST_ONLY name)
  string(APPEND rows "{\"${kind}\", \"${name}\", R\"preset(${text})preset\"},\n")
endforeach()
file(CONFIGURE OUTPUT presets.inc CONTENT "@rows@" @ONLY)

hardwire_library()
