find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(file IN LISTS folders)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
