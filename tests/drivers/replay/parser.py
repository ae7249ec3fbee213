"""Splits a file in the language of mariadb-test into commands.

Text is decoded as Latin-1 throughout the replay, so that any bytes reach the server unchanged.
"""

import functools
import re
from pathlib import Path
from typing import NamedTuple

SQL = "query"
# The commands that may also be written without the leading `--`. Anything else so written is SQL.
_COMMAND = re.compile(
    r"(?i)(?:(?:en|dis)able_\w+|replace_(?:column|regex|result)|(?:horizontal|vertical)_results"
    r"|query_(?:horizontal|vertical)|(?:append|cat|copy|move|remove|write)_file|list_files\w*"
    r"|change_user|character_set|chmod|connect|connection|dec|delimiter|die|diff_files|dirty_close"
    r"|disconnect|echo|error|eval|evalp|exec|exit|file_exists|inc|let|lowercase_result|mkdir|perl"
    r"|ping|query|real_sleep|reap|remove_files_wildcard|require|reset_connection|rmdir|send"
    r"|send_eval|send_quit|shutdown_server|skip|sleep|sorted_result|source|system|write_line)\b"
)
_BLANK = re.compile(r"(?:\s+|#.*)*")
_LINE = re.compile(r"--\s*(\w*)(.*)")
_BLOCK = re.compile(r"(?is)(?:--)?(if|while)\s*\((.*?)\)\s*(?:#[^\n]*\s*)*\{")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`"""


class Command(NamedTuple):
    name: str
    argument: str
    place: str  # Such as alias.test:12
    body: tuple["Command", ...] = ()  # Of `if` and `while`.


@functools.cache
def parse(path: Path) -> tuple[Command, ...]:
    return _Parser(path).block()


class _Parser:
    def __init__(self, path: Path) -> None:
        self._name = path.name
        self._text = path.read_bytes().decode("latin-1")
        self._at = 0
        self._line = 1
        self._delimiter = ";"

    def block(self) -> tuple[Command, ...]:
        """The commands up to the closing brace, or the end of the file."""
        commands = []
        while self._take(_BLANK) and self._at < len(self._text):
            if self._take(re.compile("}")):
                break
            commands.append(self._command())
        return tuple(commands)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, self._at)
        if match:
            self._move_to(match.end())
        return match

    def _take_until(self, end: str, whole: str = "(?!)") -> str:
        """The text before the pattern `end`, which is not looked for inside a match of `whole`."""
        tokens = re.compile(rf"(?s)(?P<end>{end}|\Z)|{whole}").finditer(self._text, self._at)
        found = next(token for token in tokens if token["end"] is not None)
        text = self._text[self._at : found.start()]
        self._move_to(found.end())
        return text

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _command(self) -> Command:
        place = f"{self._name}:{self._line}"
        if match := self._take(_BLOCK):
            return Command(match[1].lower(), match[2].strip(), place, self.block())
        if match := self._take(_LINE):
            name, argument = match[1].lower(), match[2].strip()
        else:
            match = self._take(_COMMAND)
            name = match[0].lower() if match else SQL
            argument = self._take_until(re.escape(self._delimiter), _QUOTED).strip()
        if name == "delimiter":
            self._delimiter = argument or ";"
        elif name in ("perl", "write_file", "append_file"):
            marker = argument.split()[name != "perl" :] or ["EOF"]
            self._take_until(rf"\n\s*{re.escape(marker[-1])}")
        elif name == "disable_parsing":
            self._take_until("enable_parsing;?")
        return Command(name, argument, place)
