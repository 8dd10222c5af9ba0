hardwire_library() # Apart from tests/support, since it replaces operator new in any program that links it.
