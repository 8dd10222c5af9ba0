"""Runs clang-tidy on the project's sources, skipping each one that has already passed as it is.

usage: tidy.py BUILD_DIR [PATH...]
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "hardwire" / "tidy"
TIDY = [
    "clang-tidy-22",  # Earlier ones also search the system's headers, which takes twice as long.
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",  # The flags are g++'s.
    "--extra-arg=-Wno-deprecated-declarations",  # g++ reports ours; clang also reports libstdc++ 12's own.
]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def fingerprint(entry: dict[str, str], build: Path, version: str) -> str:
    """A digest of all that decides the verdict: the tool, its settings, the flags and every file included."""
    command = shlex.split(entry["command"])
    flags = command[: command.index("-o")]
    included = shlex.split(output_of([*flags, "-M", entry["file"]]).replace("\\\n", ""))[1:]
    portable_flags = " ".join(flags).replace(str(build), "").replace(str(ROOT), "")
    digest = hashlib.sha256((version + portable_flags).encode())
    for file in [ROOT / ".clang-tidy", *map(Path, included)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def passes(entry: dict[str, str], build: Path, version: str) -> bool:
    stamp = CACHE / fingerprint(entry, build, version)
    if stamp.exists():
        return True
    result = subprocess.run([*TIDY, "-p", str(build), entry["file"]], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = [Path(path).resolve() for path in sys.argv[2:]] or [ROOT]
    entries = [
        entry
        for entry in json.loads((build / "compile_commands.json").read_text())
        if any(Path(entry["file"]).is_relative_to(path) for path in wanted)
        and not Path(entry["file"]).is_relative_to(build)
    ]
    version = output_of([TIDY[0], "--version"]).splitlines()[0]
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(int(os.environ.get("JOBS", os.cpu_count() or 1))) as pool:
        failures = list(pool.map(lambda entry: passes(entry, build, version), entries)).count(False)
    print(f"clang-tidy: {len(entries)} files, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
