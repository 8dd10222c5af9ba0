cmake_minimum_required(VERSION 3.25)
project(hardwire VERSION 0.1.0 LANGUAGES C CXX)

include(tools/cmake/toolchain.cmake)
include(tools/cmake/dependencies.cmake)
include(tools/cmake/targets.cmake)
include(tools/cmake/mlir.cmake)

# Each folder is one target, named after its path: models/chip is models_chip.
file(GLOB folders CONFIGURE_DEPENDS models/*/CMakeLists.txt compiler/*/CMakeLists.txt rtl/*/CMakeLists.txt
     runtime/*/CMakeLists.txt sim/*/CMakeLists.txt tools/*/CMakeLists.txt)
foreach(file IN LISTS folders)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
include(tools/cmake/package.cmake)

option(HARDWIRE_TESTS "Build the tests" ON)
if(HARDWIRE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
