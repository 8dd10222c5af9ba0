# How a folder becomes a target.

# The name of the target for a folder of the source tree: models/image gives models_image.
function(hardwire_target_name folder result)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${folder})
  string(REPLACE "/" "_" name ${path})
  set(${result} ${name} PARENT_SCOPE)
endfunction()

# Includes start at the root of the source tree, or of the build tree for generated files.
function(hardwire_configure target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(${target} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
  target_compile_options(${target} PRIVATE ${HARDWIRE_WARNINGS})
endfunction()

# hardwire_library([PUBLIC target...] [PRIVATE target...]): a library of this folder's sources.
function(hardwire_library)
  hardwire_target_name(${CMAKE_CURRENT_SOURCE_DIR} name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${name} STATIC ${sources})
  hardwire_configure(${name})
  target_link_libraries(${name} ${ARGN})
endfunction()

# Builds this folder's *_avx2.cpp and *_avx512.cpp for those instruction sets, and vectorises its other loops. The former
# are optimised in every build type: an inline function left out of line there could stand in for its plain twin.
function(hardwire_float_kernels)
  hardwire_target_name(${CMAKE_CURRENT_SOURCE_DIR} name)
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O3>)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    file(GLOB avx2 *_avx2.cpp)
    file(GLOB avx512 *_avx512.cpp)
    set_source_files_properties(${avx2} PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast;-mfma;-mavx2")
    set_source_files_properties(${avx512} PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast;-mfma;-mavx512f")
  endif()
endfunction()

# hardwire_embed(target root file...): writes embedded.inc, which has a row of {path below root, text} for each file.
function(hardwire_embed target root)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embed.cmake)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${root})
  add_custom_command(OUTPUT embedded.inc DEPENDS ${script} ${ARGN} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DBUILD_ROOT=${PROJECT_BINARY_DIR}/${folder} "-DFILES=${ARGN}"
            -DOUTPUT=embedded.inc -P ${script})
  target_sources(${target} PRIVATE embedded.inc)
endfunction()

# hardwire_program(name target...): a program in bin/ from this folder's sources.
function(hardwire_program name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  hardwire_configure(${name})
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

# hardwire_tests(target...): one GoogleTest program from this folder's sources.
function(hardwire_tests)
  hardwire_target_name(${CMAKE_CURRENT_SOURCE_DIR} name)
  hardwire_program(${name})
  hardwire_register_tests(${name} ${ARGN})
endfunction()

# hardwire_register_tests(program target...): makes a program a GoogleTest one.
# Suites named Outside* need outside data or tools. They carry the label `outside`, and skip without them.
function(hardwire_register_tests name)
  target_link_libraries(${name} PRIVATE tests_support GTest::gmock_main ${ARGN})
  target_compile_options(${name} PRIVATE -O0) # The libraries under test do the work; this halves the build.
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "-*Outside*" PROPERTIES TIMEOUT 600)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES TEST_FILTER "*Outside*" PROPERTIES LABELS outside TIMEOUT 1800)
endfunction()
