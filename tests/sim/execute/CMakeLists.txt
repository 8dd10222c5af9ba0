hardwire_tests(sim_execute)
