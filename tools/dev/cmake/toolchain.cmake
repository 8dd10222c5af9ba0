# Language level, warnings, and the tools that make builds quick.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

option(HARDWIRE_WERROR "Treat warnings as errors" ON)
# g++ 12 reports -Wrestrict on correct std::string code, and clang reports what libstdc++ 12 deprecates and itself uses.
# A switch that misses an opcode is always an error, so that a new op cannot be passed over.
set(HARDWIRE_WARNINGS -Wall -Wextra -Wshadow -Werror=switch -Wno-missing-field-initializers
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations> $<$<BOOL:${HARDWIRE_WERROR}>:-Werror>)

set(HARDWIRE_SANITIZE "" CACHE STRING "What goes after -fsanitize=; the presets set it")
if(HARDWIRE_SANITIZE)
  add_compile_options(-fsanitize=${HARDWIRE_SANITIZE} -fno-sanitize-recover=all -O1 -g1 -fno-omit-frame-pointer)
  add_compile_definitions(HARDWIRE_SANITIZED _GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${HARDWIRE_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let clones and build folders share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()
find_program(LLD ld.lld)
if(LLD)
  add_link_options(-fuse-ld=lld)
endif()
