"""The Markdown files: their blocks, commands and links, and a reader who types the blocks in."""

import configparser
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from sandbox.command import BINARY
from sandbox.servers import SCRIPTS

ROOT = SCRIPTS.parent
PAGES = sorted(
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/*.md", "examples/**/*.md", "tests/**/*.md")
    for path in ROOT.glob(pattern)
)
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
SPAN = re.compile(r"`([^`]+)`")
HOST = re.compile(r"(?:://|(?:host|quorum) *=|--host |\s-h) *([^/\s]+)", re.IGNORECASE)
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost):\d+")
# This stands in for `coldbase` on the PATH. It adds the private server's login, so that no example
# uses an option file or a server of the machine's own.
WRAPPER = """#!/bin/sh
case $1 in
  gateway | import | map | namespace | store) exec {binary} "$@" ;;
  *) exec {binary} "$@" --defaults-file=client.cnf ;;
esac
"""


class Block(NamedTuple):
    language: str
    text: str


def blocks(page):
    return [Block(*found) for found in FENCE.findall((ROOT / page).read_text())]


def prose(page):
    return FENCE.sub("", (ROOT / page).read_text())


def commands(text):
    """The words of each simple command in shell text, without the variables set before it."""
    for line in text.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|")
        lexer.whitespace_split = True
        words = []
        for word in [*lexer, ";"]:
            if word in (";", "&", "&&", "|", "||"):
                if words:
                    yield words
                words = []
            elif words or not re.match(r"\w+=", word):
                words.append(word)


def anchors(page):
    """As GitHub makes them from the headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{name}-{repeats}"
        found.add(anchor)
    return found


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)\)", SPAN.sub("", prose(page))):
        if "://" in link:
            continue
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


class Reader:
    """Types a page's blocks into a shell in `directory`, or into a client of `server`.

    A block is named by some words in it. `places` says what to type for each placeholder.
    """

    def __init__(self, unread: list[Block], directory: Path, server):
        self.unread, self.directory, self.places = unread, directory, {}
        wrapper = directory / "coldbase"
        wrapper.write_text(WRAPPER.format(binary=shlex.quote(str(BINARY))))
        wrapper.chmod(0o700)
        self.use(server)

    def use(self, server):
        self.server = server
        self.write("client.cnf", (server.directory / "client.cnf").read_text())

    def write(self, name, text):
        (self.directory / name).write_text(text)

    def take(self, language, words):
        found = [b for b in self.unread if b.language == language and words in b.text]
        assert found, f"no {language} block with {words!r} is left on the page"
        self.unread.remove(found[0])
        text = found[0].text
        if self.places:
            placeholders = "|".join(rf"(?<!\w){re.escape(name)}(?!\w)" for name in self.places)
            text = re.sub(placeholders, lambda match: str(self.places[match[0]]), text)
        for hosts in HOST.findall(text):
            assert all(map(LOOPBACK.fullmatch, hosts.split(","))), f"{hosts} is no sandbox"
        return text

    def server_options(self, words):
        settings = configparser.ConfigParser(interpolation=None)
        settings.read_string("[mariadb]\n" + self.take("ini", words).removeprefix("[mariadb]"))
        return [f"--{name}={value}" for name, value in settings["mariadb"].items()]

    def start(self, words):
        """The shell becomes the block's one command, so that signals reach that."""
        return self._shell("exec " + self.take("sh", words))

    def sh(self, words):
        return self._output(self._shell(self.take("sh", words)))

    def sql(self, words, database="mysql"):
        line = self.server.command_line("sql", "--skip-column-names", database)
        return self._output(self._process([*line, "--execute", self.take("sql", words)]))

    def coldbase(self, arguments):
        """Runs a command that a page assumes or describes, but does not print in a block."""
        return self._output(self._shell(f"coldbase {arguments}"))

    def _shell(self, text):
        return self._process(["bash", "-euo", "pipefail", "-c", text])

    def _process(self, line):
        path = f"{self.directory}:{os.environ['PATH']}"
        return subprocess.Popen(
            line,
            cwd=self.directory,
            env=os.environ | {"PATH": path, "HBASE_CONF_DIR": str(self.directory)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    @staticmethod
    def _output(process):
        output, errors = process.communicate()
        assert process.returncode == 0, f"{process.args[-1]}\n{output}{errors}"
        return output
