hardwire_tests(models_chat)
