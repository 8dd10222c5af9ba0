find_file(LIT lit.py PATHS ${LLVM_PREFIX}/build/utils/lit NO_DEFAULT_PATH REQUIRED)
file(GLOB tests CONFIGURE_DEPENDS *.mlir)
foreach(test IN LISTS tests)
  cmake_path(GET test STEM name)
  add_test(NAME Lit.${name} COMMAND python3 ${LIT} --verbose ${test} --param output=${CMAKE_CURRENT_BINARY_DIR}/${name}
           --path ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} --path ${LLVM_TOOLS_BINARY_DIR})
endforeach()
add_test(NAME Lit.manual
         COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/manual.py ${PROJECT_SOURCE_DIR} $<TARGET_FILE:hardwire-opt>)
add_test(NAME Lit.DialectsPageIsCurrent COMMAND python3 ${PROJECT_SOURCE_DIR}/tools/dev/dialects.py --check)
