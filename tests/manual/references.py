"""Checks that whatever the manual names exists: pages, headings, files of the tree, commands and their flags.

usage: references.py BUILD_FOLDER SOURCE_FOLDER
"""

import functools
import re
import subprocess
import sys
from pathlib import Path

from pages import SOURCE_FOLDERS, Page, line_of

CODE = re.compile(r"`([^`]+)`")
LINK = re.compile(r'(?:\]\(|src=")(?!\w+:)([^)"#]*)#?([^)"]*)')
TREE_PATH = re.compile(rf"(?<![\w./-])(?:{'|'.join(SOURCE_FOLDERS)}|\.ci|\.github)/[\w./-]*")
PLACEHOLDER = re.compile(r"[A-Z]{3}")
HARDWIRE = re.compile(r"(?:^|[ /])hardwire ([a-z]+)((?:\\\n|[^\n|;&#)])*)", re.MULTILINE)
FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")


def links(page):
    """Each relative link: its line, its file and its anchor."""
    prose = CODE.sub(lambda code: "\n" * code[0].count("\n"), page.prose)
    for link in LINK.finditer(prose):
        yield line_of(link), (page.path.parent / link[1]).resolve() if link[1] else page.path, link[2]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", Page(path).prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for line, path, anchor in links(page):
        if not path.exists():
            yield line, f"no file {path}"
        elif anchor and anchor not in anchors(path):
            yield line, f"no heading #{anchor} in {path.name}"


def unchecked_fences(page):
    for fence in page.fences:
        if len(fence.marks) > 1 or not all(fence.marks.get(mark) for mark in fence.marks.keys() & {"needs", "unrun"}):
            yield fence.line, "a fence takes one mark, with a value"
        for mark in fence.marks.keys() - {"needs", "unrun"}:
            yield fence.line, f"no mark {mark}"
        if not fence.commands() and re.search(r"^(\$ |hardwire |cmake |tools/\w+( |$))", fence.text, re.MULTILINE):
            yield fence.line, "commands run only in a fence of sh, or after `$ ` in one of console"


@functools.cache
def flags_of(program, command):
    """None if there is no such command."""
    usage = subprocess.run([program, command, "--help"], capture_output=True, text=True).stdout
    return set(FLAG.findall(usage)) if f"Usage: hardwire {command} " in usage else None


def unknown_names(page, program, root):
    pieces = [(line_of(code), code[1]) for code in CODE.finditer(page.prose)]
    pieces += [(command.line, command.text) for fence in page.fences for command in fence.commands()]
    for line, text in pieces:
        for path in TREE_PATH.findall(text):
            if not PLACEHOLDER.search(path) and not (root / path).exists():
                yield line, f"no file {path}"
        for command, arguments in HARDWIRE.findall(text):
            known = flags_of(program, command)
            if known is None:
                yield line, f"no command hardwire {command}"
            else:
                yield from ((line, f"{command} has no {flag}") for flag in set(FLAG.findall(arguments)) - known)


def main():
    build, root = (Path(argument).resolve() for argument in sys.argv[1:])
    readme, *others = map(Page, [root / "README.md", *sorted(root.glob("docs/*.md"))])
    changelog = map(Page, root.glob("CHANGELOG.md"))
    findings = []
    for page in [readme, *changelog, *others]:
        found = [*broken_links(page), *unchecked_fences(page), *unknown_names(page, build / "bin/hardwire", root)]
        findings += [f"{page.path}:{line}: {what}" for line, what in sorted(found)]

    contents = readme.prose.partition("\n## Manual\n")[2]
    unlisted = [page.path.name for page in others if f"(docs/{page.path.name})" not in contents]
    findings += [f"{readme.path}: the table of pages lacks {name}" for name in unlisted]
    return "\n".join(findings) or None


if __name__ == "__main__":
    sys.exit(main())
