"""Runs one page's commands in a scratch folder, and holds their output to what the page shows."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import SOURCE_FOLDERS, Page

ROOT = Path(__file__).resolve().parents[2]
SKIPPED = 77
SHARED_CHIP = "smol.chip"
SHOWN_ADDRESS = "127.0.0.1:8000"
PROGRESS = re.compile(r"^.* \[[# ]+\] +\d+%.*\n", re.MULTILINE)  # Whether a bar is drawn depends on the time.


class Failure(Exception):
    pass


def pattern(line):
    """`...` stands for any lines, or for any part of one."""
    if line.strip() == "...":
        return r"(?:.*\n)*?"
    return ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"


def check(shown, status, output):
    output = PROGRESS.sub("", output).rstrip("\n") + "\n"
    if any(line.startswith("error:") for line in shown) != (status != 0) or not 0 <= status < 128:
        raise Failure(f"it exits with status {status}:\n{output}")
    if shown and not re.fullmatch("".join(map(pattern, shown)), output):
        absent = [line for line in shown if not re.search("^" + pattern(line), output, re.MULTILINE)]
        raise Failure("\n".join(["its output is not as shown", *(f"absent: {line}" for line in absent), output]))


class Reader:
    """Someone who types a page's commands into a fresh folder."""

    def __init__(self, build, folder):
        self.folder = folder
        self.shared_chip = build / "tests/manual" / SHARED_CHIP
        self.programs = build / "bin"
        self.server = None
        self.address = "127.0.0.1:0"  # No port, until the page's own server has one.
        (folder / "build").symlink_to(build)
        for name in SOURCE_FOLDERS:
            (folder / name).symlink_to(ROOT / name)

    def provide(self, need):
        """Puts one of a fence's needs in place, or says what is missing."""
        if need == "python":
            return None if os.getenv("HARDWIRE_TEST_PYTHON") else "HARDWIRE_TEST_PYTHON is not set"
        if need in ("hub", SHARED_CHIP):
            if not os.getenv("HARDWIRE_TEST_HUB"):
                return "HARDWIRE_TEST_HUB is not set"
            return self.link(self.shared_chip) if need == SHARED_CHIP else None
        if need.startswith("data:"):
            data, name = os.getenv("HARDWIRE_TEST_DATA"), need.removeprefix("data:")
            if not data or not Path(data, name).exists():
                return f"HARDWIRE_TEST_DATA has no {name}"
            return self.link(Path(data, name).absolute())
        return None if shutil.which(need) else f"{need} is not installed"

    def link(self, path):
        if not os.path.lexists(self.folder / path.name):
            (self.folder / path.name).symlink_to(path)

    def save(self, name, text):
        (self.folder / name).write_text(text.replace(SHOWN_ADDRESS, self.address), encoding="utf-8")

    def start(self, script, needs):
        path = [self.programs, os.environ["PATH"]]
        if "python" in needs:
            path.insert(1, Path(os.environ["HARDWIRE_TEST_PYTHON"]).parent)
        variables = {"PATH": os.pathsep.join(map(str, path)), "no_proxy": "127.0.0.1"}
        if "hub" not in needs:
            variables |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(self.folder / ".no-hub")}
        return subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script.replace(SHOWN_ADDRESS, self.address)],
            cwd=self.folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def type(self, script, needs):
        """Returns the exit status and the output."""
        if "hardwire serve" in script:
            return self.serve(script, needs)
        process = self.start(script, needs)
        output = process.communicate()[0]
        return process.returncode, output

    def serve(self, script, needs):
        """Leaves a server running, on a free port that then stands for the page's."""
        if self.server or not re.fullmatch(r"hardwire serve [^\n|&;#]*", script) or "--host" in script:
            raise Failure("a page may start one server, on 127.0.0.1, by a command that stands alone")
        self.server = self.start(f"exec {script} --port 0", needs)
        output = ""
        for line in self.server.stdout:
            if address := re.search(r"127\.0\.0\.1:\d+", line):
                self.address = address[0]
                return 0, output + line.replace(self.address, SHOWN_ADDRESS)
            output += line
        return self.server.wait(), output

    def stop_server(self):
        if self.server and self.server.poll() is None:
            self.server.terminate()
            self.server.communicate()
        return self.server.returncode if self.server else 0


def follow(page, reader, outside):
    """Runs the fences that have needs, or else those that have none. Returns whether all of them could run."""
    complete = True
    for fence in page.fences:
        if name := fence.file_name():
            reader.save(name, fence.text)
        if "unrun" in fence.marks or bool(fence.needs()) != outside:
            continue
        if missing := [reason for need in fence.needs() if (reason := reader.provide(need))]:
            print(f"{page.path}:{fence.line}: skipped: {', '.join(missing)}")
            complete = False
            continue
        for command in fence.commands():
            print(f"$ {command.text}", flush=True)
            try:
                check(command.shown, *reader.type(command.text, fence.needs()))
            except Failure as failure:
                sys.exit(f"{page.path}:{command.line}: {failure}")
    return complete


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("page", type=Path)
    parser.add_argument("--outside", action="store_true", help="run the fences that have needs, and not the others")
    parser.add_argument("--share", action="store_true", help=f"keep the page's {SHARED_CHIP} for other pages")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="hardwire-manual-") as folder:
        reader = Reader(options.build.resolve(), Path(folder))
        try:
            complete = follow(Page(options.page), reader, options.outside)
        finally:
            server_status = reader.stop_server()
        if server_status != 0:
            sys.exit(f"{options.page}: the server ends with status {server_status}")
        if options.share and complete:
            shutil.rmtree(reader.shared_chip, ignore_errors=True)
            shutil.move(reader.folder / SHARED_CHIP, reader.shared_chip)
    return 0 if complete else SKIPPED


if __name__ == "__main__":
    sys.exit(main())
