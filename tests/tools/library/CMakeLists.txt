hardwire_tests(compiler_import tools_library)
add_dependencies(tests_tools_library installable)
# The example is built with this tree's tools and sanitizers.
if(HARDWIRE_SANITIZE)
  set(flags -fsanitize=${HARDWIRE_SANITIZE})
endif()
target_compile_definitions(tests_tools_library PRIVATE
  HARDWIRE_CMAKE="${CMAKE_COMMAND}" HARDWIRE_GENERATOR="${CMAKE_GENERATOR}" HARDWIRE_CXX="${CMAKE_CXX_COMPILER}"
  HARDWIRE_CXX_FLAGS="${flags}")
