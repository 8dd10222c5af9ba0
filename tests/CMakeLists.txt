find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(file IN LISTS folders)
  cmake_path(GET file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# The parts that start threads, which the tsan preset builds and runs.
add_custom_target(threaded_tests)
foreach(folder compiler/interpret compiler/quantize models/checkpoint models/numerics models/support runtime/server
               sim/execute tools/eval tools/serve tools/uncertainty)
  set_property(DIRECTORY ${folder} PROPERTY LABELS threads)
  get_property(programs DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  add_dependencies(threaded_tests ${programs})
endforeach()
