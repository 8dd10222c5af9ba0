set(test Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/prove_test.py)
add_test(NAME Proofs.FaultsFitTheRtlAndBadInputIsRefused COMMAND ${test} WithoutYosys)
add_test(NAME OutsideProofs.HoldAndCatchTheirFaults COMMAND ${test} Proofs)
add_test(NAME OutsideProofs.AWrongProofFails COMMAND ${test} WrongProofs)
set_tests_properties(OutsideProofs.HoldAndCatchTheirFaults OutsideProofs.AWrongProofFails
                     PROPERTIES LABELS outside SKIP_RETURN_CODE 77 TIMEOUT 1800)
