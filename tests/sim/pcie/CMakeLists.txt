hardwire_tests(sim_pcie)
