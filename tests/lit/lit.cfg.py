# ruff: noqa: F821  (lit defines `config` and `lit_config`)
import lit.formats

config.name = "hardwire"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_exec_root = lit_config.params["output"]
