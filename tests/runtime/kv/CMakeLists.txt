hardwire_tests(runtime_kv)
