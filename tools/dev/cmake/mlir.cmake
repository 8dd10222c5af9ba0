# MLIR's headers as one target, and its code generator as one function.
add_library(mlir_headers INTERFACE)
target_include_directories(mlir_headers SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})

find_program(MLIR_TBLGEN mlir-tblgen PATHS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)

# hardwire_tablegen(input.td output option...): generates a file for this folder's library.
function(hardwire_tablegen input output)
  hardwire_target_name(${CMAKE_CURRENT_SOURCE_DIR} name)
  file(GLOB included CONFIGURE_DEPENDS *.td)
  add_custom_command(OUTPUT ${output} DEPENDS ${included}
    COMMAND ${MLIR_TBLGEN} -I ${LLVM_PREFIX}/include -I ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN}
            ${CMAKE_CURRENT_SOURCE_DIR}/${input} -o ${output} --write-if-changed)
  target_sources(${name} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${output})
endfunction()
