"""Reads the manual's pages as prose and code fences. docs/contributing.md says what the fences' marks mean."""

import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

SOURCE_FOLDERS = ("compiler", "docs", "models", "rtl", "runtime", "sim", "tests", "tools")
FENCED = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)


@dataclass
class Command:
    line: int
    text: str
    shown: list[str]  # Its output, if the page gives any.


@dataclass
class Fence:
    line: int
    language: str
    marks: dict[str, str]
    text: str

    def needs(self):
        return self.marks["needs"].split(",") if "needs" in self.marks else []

    def file_name(self):
        """The name in the first line of a file that the reader is to save."""
        named = re.match(r"# ([\w-]+\.\w+)\n", self.text)
        return named[1] if named and self.language in ("yaml", "python") else None

    def commands(self):
        if self.language == "sh":
            return [Command(self.line + 1, self.text.strip(), [])]
        commands = []
        if self.language == "console":
            for number, line in enumerate(self.text.splitlines(), self.line + 1):
                if line.startswith("$ "):
                    commands.append(Command(number, line[2:], []))
                elif commands and commands[-1].text.endswith("\\"):
                    commands[-1].text += "\n" + line
                elif commands:
                    commands[-1].shown.append(line)
        return commands


class Page:
    def __init__(self, path: Path):
        self.path = path
        text = path.read_text(encoding="utf-8")
        self.prose = FENCED.sub(lambda fence: "\n" * fence[0].count("\n"), text)  # Lines keep their numbers.
        self.fences = []
        for fence in FENCED.finditer(text):
            language, *marks = shlex.split(fence[2]) or [""]
            marks = dict(mark.partition("=")[::2] for mark in marks)
            self.fences.append(Fence(line_of(fence), language, marks, textwrap.dedent(fence[3])))


def line_of(match):
    return match.string.count("\n", 0, match.start()) + 1
