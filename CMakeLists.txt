cmake_minimum_required(VERSION 3.25)
project(hardwire VERSION 0.1.0 LANGUAGES C CXX)

include(tools/dev/cmake/toolchain.cmake)
include(tools/dev/cmake/dependencies.cmake)
include(tools/dev/cmake/targets.cmake)
include(tools/dev/cmake/mlir.cmake)

# Each folder is one target, named after its path: models/image is models_image.
file(GLOB folders CONFIGURE_DEPENDS models/*/CMakeLists.txt compiler/*/CMakeLists.txt rtl/*/CMakeLists.txt
     runtime/*/CMakeLists.txt sim/*/CMakeLists.txt tools/*/CMakeLists.txt tools/dev/*/CMakeLists.txt)
foreach(file IN LISTS folders)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
include(tools/dev/cmake/package.cmake)

option(HARDWIRE_TESTS "Build the tests" ON)
if(HARDWIRE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
