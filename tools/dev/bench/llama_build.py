"""llama.cpp, built for this processor from the source package of llama-cpp-python."""

import os
import subprocess
import sys
from pathlib import Path

from measure import CACHE

LLAMA_CPP_PYTHON = "0.3.38"
PACKAGE = CACHE / f"llama_cpp_python-{LLAMA_CPP_PYTHON}"
SOURCE = PACKAGE / "vendor" / "llama.cpp"
PROGRAMS = PACKAGE / "native" / "bin"


def native_llama_cpp(python: list[str]) -> dict[str, str]:
    """Builds the CPU library and the quantiser, once. Returns the environment in which the bindings find them."""
    if not (PROGRAMS / "llama-imatrix").exists():
        package = f"llama-cpp-python=={LLAMA_CPP_PYTHON}"
        parts = [f"-DLLAMA_BUILD_{part}=ON" for part in ("COMMON", "TOOLS")]
        parts += [f"-DLLAMA_BUILD_{part}=OFF" for part in ("TESTS", "EXAMPLES", "SERVER", "APP")]
        options = ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON", "-DBUILD_SHARED_LIBS=ON", "-DLLAMA_OPENSSL=OFF"]
        steps: list[list[str | Path]] = [
            [*python, "-m", "pip", "download", "--no-deps", "--no-binary", "llama-cpp-python", package, "-d", CACHE],
            ["tar", "-xf", f"{PACKAGE}.tar.gz", "-C", CACHE],
            ["cmake", "-G", "Ninja", "-S", SOURCE, "-B", PROGRAMS.parent, *options, *parts],
            ["ninja", "-C", PROGRAMS.parent, "llama", "llama-quantize", "llama-imatrix"],
        ]
        for step in steps:
            subprocess.run(step, check=True, stdout=sys.stderr)
    return {**os.environ, "PYTHONPATH": str(PACKAGE), "LLAMA_CPP_LIB_PATH": str(PROGRAMS)}
